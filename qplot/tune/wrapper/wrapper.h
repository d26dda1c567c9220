/* The compiler wrapper: a library that is preloaded into every program of a build. In a compiler, it logs the
 * command and starts it again with more flags. So it does not matter how the build names or finds that. */
#pragma once

/* The folder that gets a file for each command: the compiler's path, the working directory and the
 * arguments, each with a NUL. */
#define QPLOT_COMPILE_LOG "QPLOT_COMPILE_LOG"

/* The flags to append, parted by spaces. */
#define QPLOT_GCC_FLAGS "QPLOT_GCC_FLAGS"
#define QPLOT_CLANG_FLAGS "QPLOT_CLANG_FLAGS"

#define QPLOT_GCC_PATTERN "?(*-)@(cc|c++|gcc|g++|gfortran|f95)?(-[0-9]*)"
#define QPLOT_CLANG_PATTERN "?(*-)@(clang|clang++|flang|flang-new)?(-[0-9]*)"
