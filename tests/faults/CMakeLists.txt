# Injection lives here alone. The linker puts it between the objects that make up czk itself.
file(GLOB injection CONFIGURE_DEPENDS injection/*.c)
add_library(injection OBJECT EXCLUDE_FROM_ALL ${injection} ../support/shared_file.c)
target_include_directories(injection PUBLIC ..)
target_link_libraries(injection PUBLIC czk_engine)
foreach(name backend_choose backend_has_cuda host_has_gpu calloc malloc memfd_create mmap
    pthread_create reallocarray strdup engine_default_options)
  target_link_options(injection INTERFACE LINKER:--wrap=${name})
endforeach()

add_executable(czk-faulty EXCLUDE_FROM_ALL ${PROJECT_SOURCE_DIR}/src/cli/main.c)
target_link_libraries(czk-faulty PRIVATE injection czk_cli)
set_target_properties(czk-faulty PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

# The engine's rig, with the real prover in place of the scripted one.
file(GLOB rig CONFIGURE_DEPENDS ../engine/rig*.c)
add_library(faults_fixtures STATIC EXCLUDE_FROM_ALL trial.c tiny_circuit.c ${rig}
  ../engine/script_file.c)
target_link_libraries(faults_fixtures PUBLIC test_support czk_engine)
target_link_options(faults_fixtures INTERFACE LINKER:--wrap=circuit_build)

file(GLOB programs CONFIGURE_DEPENDS test_*.c)
foreach(program ${programs})
  string(REGEX REPLACE ".*/test_(.*)\\.c$" "faults_\\1" name ${program})
  add_executable(${name} EXCLUDE_FROM_ALL ${program})
  target_link_libraries(${name} PRIVATE injection faults_fixtures)
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  add_dependencies(unit_tests ${name})
  add_test(NAME ${name} COMMAND ${name})
  set_tests_properties(${name} PROPERTIES LABELS "unit;faults")
endforeach()
