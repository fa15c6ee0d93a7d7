# tests/<layer>/test_<name>.c is the program and the test <layer>_<name>. It links that layer, the
# other C files of its folder, and tests/support.
file(GLOB support CONFIGURE_DEPENDS support/*.c)
add_library(test_support STATIC ${support})
target_include_directories(test_support PUBLIC .)
target_compile_definitions(test_support PUBLIC REFERENCE_DIR="${CMAKE_CURRENT_SOURCE_DIR}/reference")
target_link_libraries(test_support PUBLIC czk_gadgets PkgConfig::CMOCKA)

add_custom_target(unit_tests)
set(layers base math r1cs gadgets backend groth16 filecoin engine rpc pool lotus cli)
if(NOT NATS_FOUND)
  list(REMOVE_ITEM layers pool)
endif()
foreach(layer ${layers})
  file(GLOB programs CONFIGURE_DEPENDS ${layer}/test_*.c)
  file(GLOB fixtures CONFIGURE_DEPENDS ${layer}/*.c)
  list(FILTER fixtures EXCLUDE REGEX "/test_[^/]*$")
  set(libraries test_support czk_${layer})
  if(fixtures)
    add_library(${layer}_fixtures STATIC EXCLUDE_FROM_ALL ${fixtures})
    target_link_libraries(${layer}_fixtures PUBLIC ${libraries})
    set(libraries ${layer}_fixtures)
  endif()
  foreach(program ${programs})
    string(REGEX REPLACE ".*/test_(.*)\\.c$" "${layer}_\\1" name ${program})
    add_executable(${name} EXCLUDE_FROM_ALL ${program})
    target_link_libraries(${name} PRIVATE ${libraries})
    add_dependencies(unit_tests ${name})
    add_test(NAME ${name} COMMAND ${name})
    set_tests_properties(${name} PROPERTIES LABELS "unit;${layer}")
  endforeach()
endforeach()

add_subdirectory(faults)
add_subdirectory(fuzz)
add_subdirectory(tiny_curve)

# Here the CPU's kernels are compiled with the sanitizers, and take the place of the library's.
if(CZK_SANITIZE)
  add_library(sanitized_kernels OBJECT EXCLUDE_FROM_ALL ../src/backend/cpu/kernels/scalar.c)
  target_link_libraries(sanitized_kernels PRIVATE czk_backend)
  target_compile_options(sanitized_kernels PRIVATE -O2)
  target_sources(backend_fixtures INTERFACE $<TARGET_OBJECTS:sanitized_kernels>)
endif()

# Its vectors never cross a call, so their calling convention does not matter.
target_compile_options(backend_ifma PRIVATE -Wno-psabi)

# The tests above use the best instructions that the processor has. These force the others.
# adx differs from ifma only in the kernels of sums and transforms; portable in every product.
set(tests_with_adx backend_vectors backend_msm_dense backend_bucket_edges)
set(tests_with_portable ${tests_with_adx} backend_key_points backend_ntt_g1
  backend_witness math_curves math_encoding math_lists math_pairing)
foreach(instructions portable adx)
  foreach(name ${tests_with_${instructions}})
    add_test(NAME ${name}_${instructions} COMMAND ${name})
    add_custom_target(${name}_${instructions} DEPENDS ${name}) # `make test` builds tests by name
    set_tests_properties(${name}_${instructions} PROPERTIES LABELS unit
      ENVIRONMENT "CZK_CPU=${instructions};CZK_TEST_BACKENDS=cpu")
  endforeach()
endforeach()

# The scripted prover needs no layouts; see engine/script.c.
target_link_options(engine_fixtures INTERFACE LINKER:--wrap=circuit_build,--wrap=audit_content
  LINKER:--undefined=prover_open)
target_link_options(engine_winning PRIVATE LINKER:--wrap=key_pages_read)
target_link_options(engine_memory PRIVATE LINKER:--wrap=backend_has_cuda,--wrap=backend_choose)
target_link_options(engine_simulation PRIVATE LINKER:--wrap=log_line,--wrap=log_write)
target_link_options(engine_precheck PRIVATE LINKER:--wrap=defers_poseidon_paths,--wrap=task_precheck)
target_link_options(engine_keys PRIVATE LINKER:--wrap=file_read_at)

target_link_options(filecoin_single_changes PRIVATE LINKER:--wrap=defers_poseidon_paths)
target_link_options(filecoin_limits PRIVATE LINKER:--wrap=calloc,--wrap=reallocarray)
target_link_options(filecoin_out_of_memory PRIVATE LINKER:--wrap=calloc,--wrap=reallocarray)

# czk with a simulated prover, for pools. It needs no cmocka, so that a benchmark can carry it.
add_executable(czk-simulated EXCLUDE_FROM_ALL ../src/cli/main.c pool/simulated/prover.c
  faults/injection/patience.c support/trapdoor.c)
target_include_directories(czk-simulated PRIVATE .)
target_link_libraries(czk-simulated PRIVATE czk_cli)
set_target_properties(czk-simulated PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
foreach(name command_setup circuit_build groth16_verify_summed prover_describe
    prover_add_key prover_drop_key prover_warm audit_content key_prepare prover_could_fit
    prover_prove engine_default_options)
  target_link_options(czk-simulated PRIVATE LINKER:--wrap=${name})
endforeach()
