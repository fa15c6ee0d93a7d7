# czk-fuzz holds every fuzz_*.c of this folder. Only the sources listed here are compiled again, by
# clang, with coverage and sanitizers; all else comes from the build's own libraries.
set(parsers
  base/text.c
  cli/config.c cli/config_values.c cli/cuzk/log_filter.c
  cli/quantity.c cli/request_file.c cli/saved_text.c
  pool/messages.c pool/options.c
  filecoin/circuit_id.c filecoin/formats/*.c filecoin/keys/digest.c filecoin/merkle_proof.c
  filecoin/porep/read.c filecoin/porep/task.c filecoin/post/task.c filecoin/snap/task.c
  groth16/key_file.c groth16/prepared/checksums.c groth16/prepared/file.c
  groth16/prepared/format.c groth16/proof.c groth16/verifying_key.c
  lotus/api_info.c lotus/call.c lotus/ids.c lotus/journal.c lotus/miner_reply.c lotus/request_head.c
  math/encoding.c
  rpc/address.c rpc/grpc/call.c rpc/grpc/upload.c rpc/grpc/frame_filter.c rpc/grpc/grpc.c
  rpc/grpc/job_message.c rpc/grpc/plain_message.c rpc/grpc/session.c rpc/grpc/wire.c
  rpc/methods/methods.c rpc/methods/reflection.c
)
list(TRANSFORM parsers PREPEND ${PROJECT_SOURCE_DIR}/src/)
file(GLOB parsers CONFIGURE_DEPENDS ${parsers})
add_library(fuzzed_parsers OBJECT EXCLUDE_FROM_ALL ${parsers})
target_link_libraries(fuzzed_parsers PUBLIC czk_cli)
target_compile_options(fuzzed_parsers PRIVATE -fsanitize=fuzzer-no-link)
# The linter would otherwise read each of them twice.
set_target_properties(fuzzed_parsers PROPERTIES EXPORT_COMPILE_COMMANDS OFF)

file(GLOB targets CONFIGURE_DEPENDS *.c)
add_executable(czk-fuzz EXCLUDE_FROM_ALL ${targets})
target_include_directories(czk-fuzz PRIVATE ..)
target_link_libraries(czk-fuzz PRIVATE fuzzed_parsers)
# Where the kernel randomizes 32 bits of addresses, clang 14's ASan can collide with a PIE.
target_link_options(czk-fuzz PRIVATE -fsanitize=fuzzer,address,undefined -no-pie
  LINKER:--wrap=getaddrinfo,--as-needed)

foreach(name abandon await cancel count_refusal count_uploads evict metrics preload prove snapshot submit_lasting
    would_admit)
  target_link_options(czk-fuzz PRIVATE LINKER:--wrap=engine_${name}) # see idle_engine.h
endforeach()

set(clang ${CMAKE_CURRENT_SOURCE_DIR}/with-clang)
set_target_properties(fuzzed_parsers czk-fuzz PROPERTIES
  C_COMPILER_LAUNCHER ${clang} C_LINKER_LAUNCHER ${clang} CXX_LINKER_LAUNCHER ${clang}
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
foreach(target fuzzed_parsers czk-fuzz)
  target_compile_options(${target} PRIVATE -w -O1 -fno-unroll-loops -fno-omit-frame-pointer
    -fsanitize=address,undefined -fno-sanitize-recover=all)
endforeach()
