# Files are found by pattern: a new test, program or library needs no line here unless it needs special flags,
# which go in a .cmake file beside it.
set(LIBTRACE_PYTHON /usr/bin/python3 CACHE FILEPATH "A Python with pytest")
set(LIBTRACE_TEST_TRACECTL "" CACHE FILEPATH "A native tracectl, to read what a cross build records")
set(LIBTRACE_TEST_ROOT "" CACHE PATH "What `scripts/setup aarch64` unpacked")
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

# libraries/NAME.c becomes libtest_NAME.so, the target test_NAME.
sources_in(libraries libraries)
foreach(source ${libraries})
  get_filename_component(name ${source} NAME_WE)
  add_library(test_${name} SHARED ${source})
  target_include_directories(test_${name} PUBLIC libraries ${PROJECT_SOURCE_DIR}/include)
endforeach()

# programs/NAME.c becomes the program NAME, linked to our ROCTX library if it calls it.
sources_in(programs programs)
foreach(source ${programs})
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_options(${name} PRIVATE LINKER:--as-needed)
  target_link_libraries(${name} PRIVATE test_roctx Threads::Threads ${CMAKE_DL_LIBS})
endforeach()

if(LIBTRACE_TOOLS)
  find_package(PkgConfig REQUIRED)
  pkg_check_modules(CHECK REQUIRED IMPORTED_TARGET check)
  sources_in(suites unit)
  foreach(source ${suites})
    get_filename_component(name ${source} NAME_WE)
    add_executable(unit_${name} ${source})
    target_link_libraries(unit_${name} PRIVATE analysis PkgConfig::CHECK)
    add_test(NAME unit/${name} COMMAND unit_${name})
    set_tests_properties(unit/${name} PROPERTIES LABELS unit)
  endforeach()
endif()

file(GLOB special CONFIGURE_DEPENDS */*.cmake)
foreach(script ${special})
  include(${script})
endforeach()

# GROUP/test_NAME.py becomes the test GROUP/NAME, with the label GROUP.
file(GLOB modules CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */test_*.py)
if(CMAKE_CROSSCOMPILING)
  file(STRINGS emulated.txt modules REGEX "^[a-z0-9_/]+\\.py$")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS emulated.txt)
endif()
if(LIBTRACE_SANITIZE)
  list(FILTER modules EXCLUDE REGEX "^(install|tooling)/")
endif()
list(JOIN CMAKE_CROSSCOMPILING_EMULATOR " " emulator)
set(environment TEST_BUILD=${PROJECT_BINARY_DIR} TEST_SANITIZE=${LIBTRACE_SANITIZE} TEST_CC=${CMAKE_C_COMPILER}
  TEST_EMULATOR=${emulator} TEST_TRACECTL=${LIBTRACE_TEST_TRACECTL} TEST_ROOT=${LIBTRACE_TEST_ROOT})
foreach(module ${modules})
  string(REGEX REPLACE "/test_(.*)\\.py$" "/\\1" name ${module})
  get_filename_component(group ${module} DIRECTORY)
  add_test(NAME ${name} COMMAND ${LIBTRACE_PYTHON} -B -m pytest -q -rs -p no:cacheprovider ${module}
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(${name} PROPERTIES LABELS ${group} TIMEOUT 900 ENVIRONMENT "${environment}")
endforeach()
