cmake_minimum_required(VERSION 3.16)
project(libtrace VERSION 0.1.0 LANGUAGES C ASM)

option(LIBTRACE_WERROR "Treat warnings as errors" OFF)
option(LIBTRACE_TOOLS "Build tracectl and the reader library" ON)
option(LIBTRACE_OTF2 "Export to OTF2, if its library is found" ON)
option(LIBTRACE_EXAMPLES "Build the demo" ON)
option(LIBTRACE_TESTS "Build the tests, which need Check and Python" OFF)
set(LIBTRACE_SANITIZE "" CACHE STRING "Sanitizers, such as address,undefined")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

include(GNUInstallDirs)
find_package(Threads REQUIRED)
# Static, so that libtrace.so brings no library into the traced program.
find_library(LZ4_ARCHIVE liblz4.a)
find_path(XXHASH_INCLUDE xxhash.h)
if(NOT LZ4_ARCHIVE OR NOT XXHASH_INCLUDE)
  message(FATAL_ERROR "lz4's static library or xxhash.h is missing: scripts/setup installs them")
endif()

add_compile_definitions(_GNU_SOURCE)
add_compile_options(-Wall -Wextra -Wshadow $<$<BOOL:${LIBTRACE_WERROR}>:-Werror>)

include(cmake/branch_protection.cmake)

# What the product's own targets share; test programs and examples stand for other people's code.
add_library(product INTERFACE)
target_include_directories(product INTERFACE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)
target_compile_options(product INTERFACE -fvisibility=hidden ${landing_pads})
# Exceptions unwind through our wrappers. With -fexceptions, which some distributions pass, we would need libgcc_s.
target_compile_options(product INTERFACE -fasynchronous-unwind-tables -fno-exceptions)
target_link_libraries(product INTERFACE Threads::Threads)
if(LIBTRACE_SANITIZE)
  target_compile_definitions(product INTERFACE LIBTRACE_SANITIZED)
  # Line tables are all that a report needs, and the rest of -g would take a third of the build's time.
  target_compile_options(product INTERFACE -fsanitize=${LIBTRACE_SANITIZE} -fno-sanitize-recover=all -g1)
  target_link_options(product INTERFACE -fsanitize=${LIBTRACE_SANITIZE})
endif()

function(sources_in variable)
  list(TRANSFORM ARGN APPEND /*.c OUTPUT_VARIABLE patterns)
  file(GLOB_RECURSE found CONFIGURE_DEPENDS ${patterns})
  set(${variable} ${found} PARENT_SCOPE)
endfunction()

sources_in(common_sources common format)
add_library(common STATIC ${common_sources})
target_link_libraries(common PUBLIC product ${LZ4_ARCHIVE})

sources_in(recording_sources preload/record runtime collector)
set(late_sources ${recording_sources})
list(FILTER recording_sources EXCLUDE REGEX "/(runtime/late|collector/retire)\\.c$")
add_library(recording OBJECT ${recording_sources})
target_link_libraries(recording PUBLIC common ${CMAKE_DL_LIBS})
target_compile_options(recording PUBLIC ${no_plt})

# A preload library of the hook and the APIs in the given folders.
function(add_preload target)
  set(hook ${PROJECT_SOURCE_DIR}/preload/hook)
  set(exports ${PROJECT_SOURCE_DIR}/preload/exports.map)
  sources_in(sources ${hook} ${ARGN})
  add_library(${target} SHARED ${sources} ${hook}/dlsym_entry.S)
  target_link_libraries(${target} PRIVATE recording)
  # nodelete: threads may run our code after a dlclose. now: lazy binding needs more stack than some threads have.
  # The last spares every process the look-ups of our own exports.
  target_link_options(${target} PRIVATE LINKER:--version-script=${exports},--exclude-libs,ALL,--gc-sections
    LINKER:-z,nodelete,-z,now,-Bsymbolic-functions)
  mark_protected(${target})
  set_target_properties(${target} PROPERTIES LINK_DEPENDS ${exports})
  if(LIBTRACE_SANITIZE)
    set_source_files_properties(${hook}/dlsym.c PROPERTIES COMPILE_OPTIONS -fno-sanitize=all)
  endif()
endfunction()
add_preload(trace preload/cpython preload/api)

include(cmake/capture.cmake)
add_subdirectory(standin)

if(LIBTRACE_TOOLS)
  sources_in(reader_sources analysis/reader analysis/symbols analysis/import)
  list(APPEND reader_sources analysis/util/array.c analysis/util/search_tree.c analysis/util/sorter.c
    analysis/util/store.c)
  add_library(reader OBJECT ${reader_sources})
  target_link_libraries(reader PUBLIC common dw elf stdc++ yajl z)

  add_library(trace-reader SHARED)
  target_link_libraries(trace-reader PRIVATE reader)
  target_link_options(trace-reader PRIVATE LINKER:--exclude-libs,ALL)
  mark_protected(trace-reader)
  set_target_properties(trace-reader PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 1)

  sources_in(analysis_sources analysis/util analysis/model analysis/render analysis/questions analysis/export)
  list(FILTER analysis_sources EXCLUDE REGEX "/util/(array|search_tree|sorter|store)\\.c$")
  include(cmake/otf2.cmake)
  if(otf2_library)
    list(FILTER analysis_sources EXCLUDE REGEX "/export/otf2/absent\\.c$")
  else()
    list(FILTER analysis_sources EXCLUDE REGEX "/export/otf2/[a-z0-9_]+\\.c$")
    list(APPEND analysis_sources analysis/export/otf2/absent.c)
  endif()
  add_library(analysis STATIC ${analysis_sources} preload/catalog.c)
  if(otf2_library)
    target_include_directories(analysis SYSTEM PRIVATE ${OTF2_INCLUDE})
    target_link_libraries(analysis PRIVATE ${otf2_library} m)
  endif()
  find_package(SQLite3 REQUIRED)
  target_link_libraries(analysis PUBLIC reader m SQLite::SQLite3)
  set(html ${PROJECT_SOURCE_DIR}/analysis/render/html)
  set_source_files_properties(analysis/render/html.c PROPERTIES
    COMPILE_DEFINITIONS HTML_DIRECTORY="${html}" OBJECT_DEPENDS "${html}/style.css;${html}/script.js")

  sources_in(cli_sources analysis/cli)
  add_executable(tracectl ${cli_sources})
  target_link_libraries(tracectl PRIVATE analysis ${CMAKE_DL_LIBS})
  file(RELATIVE_PATH library_from_bin ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR}/libtrace)
  target_compile_definitions(tracectl PRIVATE
    LIBTRACE_VERSION="${PROJECT_VERSION}" LIBTRACE_LIBRARY_FROM_BIN="${library_from_bin}")
endif()

include(cmake/install.cmake)
include(cmake/package.cmake)

if(LIBTRACE_EXAMPLES)
  add_subdirectory(examples)
endif()
if(LIBTRACE_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
