# Embeds the live page: index.html is served at /, and each other file under its name.
set(page_type.html "text/html; charset=utf-8")
set(page_type.css "text/css; charset=utf-8")
set(page_type.js "text/javascript; charset=utf-8")
set(page_type.svg "image/svg+xml")

file(GLOB page_files CONFIGURE_DEPENDS src/rpc/page/*.html src/rpc/page/*.css src/rpc/page/*.js
  src/rpc/page/*.svg)
set(page_arrays "")
set(page_rows "")
foreach(file ${page_files})
  cmake_path(GET file FILENAME name)
  cmake_path(GET file EXTENSION LAST_ONLY extension)
  string(MAKE_C_IDENTIFIER page_${name} array)
  string(REPLACE /index.html / path /${name})
  add_custom_command(
    OUTPUT ${generated}/${array}.inc
    COMMAND ${CMAKE_COMMAND} -DFROM=${file} -DTO=${generated}/${array}.inc
            -P ${PROJECT_SOURCE_DIR}/cmake/embed.cmake
    DEPENDS ${file} cmake/embed.cmake
    COMMENT "Embedding ${name}"
    VERBATIM)
  # Whatever needs the generated headers, the linter too, builds this target first.
  target_sources(czk_protocol PRIVATE ${generated}/${array}.inc)
  string(APPEND page_arrays "static const unsigned char ${array}[] = {\n#include \"${array}.inc\"\n};\n")
  string(APPEND page_rows "{\"${path}\", \"${page_type${extension}}\", ${array}, sizeof ${array}},\n")
endforeach()
file(CONFIGURE OUTPUT ${generated}/page_files.inc
  CONTENT "@page_arrays@static const page_file_t page_files[] = {\n@page_rows@};\n" @ONLY)
