pkg_check_modules(CRITERION REQUIRED IMPORTED_TARGET criterion)

function(tailwise_test_program name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${ARGN})
  add_executable(${name} ${sources})
  target_compile_definitions(${name} PRIVATE TW_SOURCE_DIR="${PROJECT_SOURCE_DIR}"
                                             TW_BINARY_DIR="${PROJECT_BINARY_DIR}")
  target_link_libraries(${name} PRIVATE tw_app PkgConfig::CRITERION)
endfunction()

tailwise_test_program(unit_tests unit/*.c support/*.c fuzz/targets.c fuzz/store_target.c fuzz/*_test.c)
tailwise_test_program(e2e_tests e2e/*.c support/*.c)
add_dependencies(e2e_tests tailwise)

tailwise_test_program(fault_tests faults/*_test.c faults/harness.c e2e/rig*.c e2e/scenario.c
                      e2e/ledger.c e2e/receivers.c support/*.c)
add_library(faults MODULE faults/shim/faults.c)
target_include_directories(faults PRIVATE ${PROJECT_SOURCE_DIR})
set_target_properties(faults PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
add_dependencies(fault_tests tailwise faults)

if(TAILWISE_SANITIZE MATCHES fuzzer-no-link)
  # Unlike gcc, clang 14 does not say so, and arenas would hide overruns.
  target_compile_definitions(tw_base PRIVATE __SANITIZE_ADDRESS__)
  add_executable(fuzzer fuzz/fuzzer.c fuzz/targets.c fuzz/store_target.c support/span_builder.c)
  target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
  target_link_libraries(fuzzer PRIVATE tw_app)
endif()

add_subdirectory(bench)

if(TAILWISE_NATS)
  add_executable(nats_parity interop/nats/parity.c)
  target_link_libraries(nats_parity PRIVATE tw_net)
endif()
