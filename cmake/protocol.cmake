# Generates the messages of proto/, and the descriptors that reflection serves.
find_program(CZK_PROTOC protoc REQUIRED)
find_program(CZK_PROTOC_C protoc-gen-c REQUIRED)

set(generated ${PROJECT_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${generated})
file(GLOB_RECURSE protos CONFIGURE_DEPENDS proto/*.proto)
string(REPLACE ${PROJECT_SOURCE_DIR}/proto ${generated} stems "${protos}")
list(TRANSFORM stems REPLACE "\\.proto$" ".pb-c.c" OUTPUT_VARIABLE sources)
list(TRANSFORM stems REPLACE "\\.proto$" ".pb-c.h" OUTPUT_VARIABLE headers)

add_custom_command(
  OUTPUT ${sources} ${headers} ${generated}/descriptors.pb ${generated}/descriptors.inc
  COMMAND ${CZK_PROTOC} --plugin=${CZK_PROTOC_C} -I ${PROJECT_SOURCE_DIR}/proto
          --c_out=${generated} --descriptor_set_out=${generated}/descriptors.pb ${protos}
  COMMAND ${CMAKE_COMMAND} -DFROM=${generated}/descriptors.pb -DTO=${generated}/descriptors.inc
          -P ${PROJECT_SOURCE_DIR}/cmake/embed.cmake
  DEPENDS ${protos} cmake/embed.cmake
  COMMENT "Generating the protocol's messages"
  VERBATIM)

add_library(czk_protocol STATIC ${sources})
target_compile_options(czk_protocol PRIVATE -w)
target_include_directories(czk_protocol SYSTEM PUBLIC ${generated})
target_link_libraries(czk_protocol PUBLIC PkgConfig::PROTOBUF_C)
target_link_libraries(czk_rpc PUBLIC czk_protocol)
