/* Private copies of files. Each function returns 0 or a negative errno. */
#pragma once

/* Write all of the file at `path` to the descriptor `to`. */
int qplot_copy_data(const char *path, int to);

/* Copy a file, a link or a whole folder to a new name, with modes and dates. Other kinds are left out. */
int qplot_copy_tree(const char *from, const char *to);

/* Append `path` and a NUL to the file `list`. */
int qplot_list_path(const char *list, const char *path);
