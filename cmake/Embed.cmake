# Compiles text files into TARGET as the table `const struct qprof_embedded_file NAME[]`
# (see base/installed.h). Files are named by their path below BASE.
function(qprof_embed target name base)
  set(entries "")
  set(data "")
  set(index 0)
  foreach(file IN LISTS ARGN)
    file(READ "${base}/${file}" bytes HEX)
    string(REGEX REPLACE "(..)" "0x\\1," bytes "${bytes}")
    string(APPEND data "static const unsigned char text_${index}[] = {${bytes}0};\n")
    string(APPEND entries "    {\"${file}\", (const char *)text_${index}},\n")
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${base}/${file}")
    math(EXPR index "${index} + 1")
  endforeach()
  set(source "${PROJECT_BINARY_DIR}/embedded/${name}.c")
  file(WRITE "${source}.new" "#include \"base/installed.h\"\n${data}"
             "const struct qprof_embedded_file ${name}[] = {\n${entries}    {0, 0},\n};\n")
  configure_file("${source}.new" "${source}" COPYONLY) # keeps the time stamp if nothing changed
  target_sources(${target} PRIVATE "${source}")
endfunction()
