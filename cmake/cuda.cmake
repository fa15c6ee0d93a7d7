# Adds the CUDA backend if there is a compiler for it. The runtime is linked statically and loads
# the driver only when asked for a GPU, so the same program runs on a machine without one.
if(NOT CZK_CUDA STREQUAL "OFF")
  find_program(CMAKE_CUDA_COMPILER nvcc HINTS ENV CUDA_HOME /usr/local/cuda PATH_SUFFIXES bin)
endif()
if(CZK_CUDA STREQUAL "OFF" OR NOT CMAKE_CUDA_COMPILER)
  if(CZK_CUDA STREQUAL "ON")
    message(FATAL_ERROR "CZK_CUDA is ON, but there is no nvcc on PATH or under CUDA_HOME")
  elseif(NOT CZK_CUDA STREQUAL "OFF")
    message(NOTICE "Building without CUDA, since there is no nvcc on PATH or under CUDA_HOME")
  endif()
  return()
endif()

# Debian 12 and Ubuntu 22.04 package CUDA 11 themselves.
execute_process(COMMAND ${CMAKE_CUDA_COMPILER} --version OUTPUT_VARIABLE about_nvcc)
if(about_nvcc MATCHES "release ([0-9.]+)" AND CMAKE_MATCH_1 VERSION_LESS 12)
  set(old_nvcc ${CMAKE_CUDA_COMPILER})
  unset(CMAKE_CUDA_COMPILER CACHE)
  message(FATAL_ERROR "${old_nvcc} is of CUDA ${CMAKE_MATCH_1}, and czk needs 12 or later. "
    "Install NVIDIA's toolkit and name it in CUDA_HOME, or build for the CPU with CUDA=OFF")
endif()

include(cmake/cuda_architectures.cmake)
set(CMAKE_CUDA_STANDARD 17)
set(CMAKE_CUDA_RUNTIME_LIBRARY Static)
enable_language(CUDA)

file(GLOB_RECURSE kernels CONFIGURE_DEPENDS src/backend/cuda/*.cu)
add_library(czk_cuda OBJECT ${kernels})
# Only sm_90a has the matrix instructions of the fastest NTT, and it runs wherever sm_90 does.
set(targets ${CMAKE_CUDA_ARCHITECTURES})
list(TRANSFORM targets REPLACE "^90$" "90-virtual;90a-real")
list(TRANSFORM targets REPLACE "^90-real$" "90a-real")
set_target_properties(czk_cuda PROPERTIES CUDA_STANDARD 17 CUDA_ARCHITECTURES "${targets}")
target_include_directories(czk_cuda PRIVATE src)
target_compile_options(czk_cuda PRIVATE -Xcompiler=-Wall,-Wextra -Xfatbin=-compress-all
  $<$<BOOL:${CZK_WERROR}>:--Werror=all-warnings>)
target_sources(czk_backend PRIVATE $<TARGET_OBJECTS:czk_cuda>)
target_compile_definitions(czk_backend PRIVATE CZK_WITH_CUDA)
find_library(CZK_CUDART cudart_static HINTS ${CMAKE_CUDA_IMPLICIT_LINK_DIRECTORIES} REQUIRED)
target_link_libraries(czk_backend PUBLIC ${CZK_CUDART} ${CMAKE_DL_LIBS} rt stdc++)
