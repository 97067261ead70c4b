# ROCTX for machines without ROCm. Never sanitized: programs load it with or without the preload.
function(add_standin target name version other_version)
  add_library(${target} SHARED shadowed.c ${ARGN})
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)
  target_link_libraries(${target} PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
  target_link_options(${target} PRIVATE LINKER:-z,nodelete,-z,now)
  target_compile_options(${target} PRIVATE ${landing_pads})
  mark_protected(${target})
  set_target_properties(${target} PROPERTIES OUTPUT_NAME ${name} SOVERSION ${version})
  file(CREATE_LINK lib${name}.so.${version} ${CMAKE_CURRENT_BINARY_DIR}/lib${name}.so.${other_version} SYMBOLIC)
endfunction()

add_standin(standin roctx64 4 1 roctx64.c open_ranges.c)
target_link_options(standin PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/roctx64.map)
set_target_properties(standin PROPERTIES LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/roctx64.map)

add_standin(standin_sdk rocprofiler-sdk-roctx 1 0 sdk.c)
