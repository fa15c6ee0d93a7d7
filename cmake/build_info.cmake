# Looks for the commit at every build. Only src/cli/build_info.c includes the result.
set(architectures "")
if(TARGET czk_cuda)
  list(JOIN CMAKE_CUDA_ARCHITECTURES " " architectures)
endif()
set(build_info ${PROJECT_BINARY_DIR}/generated/build_info.inc)
add_custom_target(czk_build_info
  COMMAND ${CMAKE_COMMAND} -DSOURCE=${PROJECT_SOURCE_DIR} -DTO=${build_info}
          "-DARCHITECTURES=${architectures}" -P ${PROJECT_SOURCE_DIR}/cmake/write_build_info.cmake
  BYPRODUCTS ${build_info}
  COMMENT "Looking for the commit"
  VERBATIM)
add_dependencies(czk_cli czk_build_info)
