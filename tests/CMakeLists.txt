pkg_check_modules(CRITERION REQUIRED IMPORTED_TARGET criterion)

function(tailwise_test_program name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${ARGN})
  add_executable(${name} ${sources})
  target_compile_definitions(${name} PRIVATE TW_SOURCE_DIR="${PROJECT_SOURCE_DIR}"
                                             TW_BINARY_DIR="${PROJECT_BINARY_DIR}")
  target_link_libraries(${name} PRIVATE tw_app PkgConfig::CRITERION)
endfunction()

tailwise_test_program(unit_tests unit/*.c support/*.c)
tailwise_test_program(e2e_tests e2e/*.c support/*.c)
add_dependencies(e2e_tests tailwise)
add_subdirectory(bench)
