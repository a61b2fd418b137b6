file(GLOB sources CONFIGURE_DEPENDS *.c)
add_executable(tailwise_bench ${sources} ../support/mock_server.c)
target_compile_definitions(tailwise_bench PRIVATE TW_SOURCE_DIR="${PROJECT_SOURCE_DIR}"
                                                  TW_BINARY_DIR="${PROJECT_BINARY_DIR}")
target_compile_options(tailwise_bench PRIVATE -Wconversion)
target_link_libraries(tailwise_bench PRIVATE tw_store PkgConfig::NET)

add_library(slow_sync MODULE shim/slow_sync.c)
set_target_properties(slow_sync PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
add_dependencies(tailwise_bench slow_sync)
