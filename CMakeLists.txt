cmake_minimum_required(VERSION 3.22)
project(tailwise VERSION 0.1.0 LANGUAGES C)

set(CMAKE_C_STANDARD 17)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "Build type" FORCE)
endif()

option(TAILWISE_TESTS "Build the tests and the benchmark" OFF)
option(TAILWISE_WERROR "Treat compiler warnings as errors" OFF)
set(TAILWISE_SANITIZE "" CACHE STRING "Sanitizers, such as address,undefined")

add_compile_definitions(_GNU_SOURCE PCRE2_CODE_UNIT_WIDTH=8 TW_VERSION="${PROJECT_VERSION}")
add_compile_options(-Wall -Wextra -Wshadow -fstack-protector-strong -fno-plt
                    $<$<BOOL:${TAILWISE_WERROR}>:-Werror>)
if(TAILWISE_SANITIZE)
  add_compile_options(-fsanitize=${TAILWISE_SANITIZE} -fno-sanitize-recover=all
                      -fno-omit-frame-pointer -O1)
  add_link_options(-fsanitize=${TAILWISE_SANITIZE})
endif()

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(BASE REQUIRED IMPORTED_TARGET libcjson libzstd libdeflate libcurl libxxhash)
pkg_check_modules(TRACE REQUIRED IMPORTED_TARGET libprotobuf-c libpcre2-8 nettle)
pkg_check_modules(STORE REQUIRED IMPORTED_TARGET lmdb)
pkg_check_modules(NET REQUIRED IMPORTED_TARGET libmicrohttpd libnghttp2 libevent_core
                  libevent_pthreads)
pkg_check_modules(CFG REQUIRED IMPORTED_TARGET yaml-0.1)
pkg_check_modules(NATS IMPORTED_TARGET libnats hogweed)
option(TAILWISE_NATS "Build the NATS bridge, which queue.url needs" ${NATS_FOUND})
find_program(PROTOC_C protoc-c REQUIRED)

set(OTLP_CODEC ${PROJECT_BINARY_DIR}/generated/otlp.pb-c)
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/generated)
add_custom_command(
  OUTPUT ${OTLP_CODEC}.c ${OTLP_CODEC}.h
  COMMAND ${PROTOC_C} --c_out=${PROJECT_BINARY_DIR}/generated -I${PROJECT_SOURCE_DIR}/core/trace
          otlp.proto
  DEPENDS core/trace/otlp.proto)
add_library(otlp_codec STATIC ${OTLP_CODEC}.c)
target_include_directories(otlp_codec SYSTEM PUBLIC ${PROJECT_BINARY_DIR}/generated)
target_compile_options(otlp_codec PRIVATE -w)
target_link_libraries(otlp_codec PUBLIC PkgConfig::TRACE)

# One library per folder. Other files in the folder are data that TW_EMBED may build in.
function(tailwise_layer name folder)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.c)
  file(GLOB_RECURSE data CONFIGURE_DEPENDS ${folder}/*.json ${folder}/*.jsonl ${folder}/*.txt
       ${folder}/*.html ${folder}/*.css ${folder}/*.js ${folder}/*.svg ${folder}/*.yaml)
  list(FILTER sources EXCLUDE REGEX "/main\\.c$|/net/bridge/")
  set_source_files_properties(${sources} PROPERTIES OBJECT_DEPENDS "${data}")
  add_library(${name} STATIC ${sources})
  target_include_directories(${name} PUBLIC ${PROJECT_SOURCE_DIR})
  target_compile_definitions(${name} PRIVATE TW_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
  target_compile_options(${name} PRIVATE -Wconversion -Wmissing-prototypes)
  if(NOT TAILWISE_SANITIZE)
    target_compile_options(${name} PRIVATE $<$<CONFIG:RelWithDebInfo>:-O3>)
  endif()
  target_link_libraries(${name} PUBLIC ${ARGN})
endfunction()

# Each layer may link only those above it.
tailwise_layer(tw_base core/base PkgConfig::BASE unistring modpbase64 Threads::Threads m)
tailwise_layer(tw_trace core/trace tw_base otlp_codec)
tailwise_layer(tw_store store tw_trace PkgConfig::STORE)
tailwise_layer(tw_score score tw_trace)
tailwise_layer(tw_export export tw_score)
tailwise_layer(tw_pipeline core/pipeline tw_store tw_export)
tailwise_layer(tw_net net tw_pipeline PkgConfig::NET)
tailwise_layer(tw_cfg cfg tw_net PkgConfig::CFG)
tailwise_layer(tw_app core/app tw_cfg)

if(TAILWISE_NATS)
  file(GLOB bridge CONFIGURE_DEPENDS net/bridge/*.c)
  list(FILTER bridge EXCLUDE REGEX "/absent\\.c$")
  target_sources(tw_net PRIVATE ${bridge})
  target_link_libraries(tw_net PUBLIC PkgConfig::NATS)
  target_compile_definitions(tw_net PUBLIC TW_NATS)
else()
  target_sources(tw_net PRIVATE net/bridge/absent.c)
endif()

add_executable(tailwise core/app/main.c)
target_compile_options(tailwise PRIVATE -Wconversion)
target_link_libraries(tailwise PRIVATE tw_app)
include(packaging/install.cmake)

if(TAILWISE_TESTS)
  add_subdirectory(tests)
endif()
