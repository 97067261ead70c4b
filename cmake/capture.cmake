# What libtrace.capture() opens: the recording code once more, with the APIs that need no preload. runtime/late.h
# tells how it differs.
set(capture_exports ${PROJECT_SOURCE_DIR}/preload/late/exports.map)
sources_in(late_apis preload/late preload/cpython preload/api/user preload/api/python_package
  preload/api/onnxruntime preload/api/python preload/api/torch)
# The C API of ONNX Runtime is reached only by a preload.
list(FILTER late_apis EXCLUDE REGEX "/onnxruntime/(calls|entry_point|tables)\\.c$")
add_library(trace-capture SHARED ${late_sources} ${late_apis}
  preload/hook/binding.c preload/hook/handle_table.c preload/hook/imports.c preload/hook/unwind.c)
target_compile_definitions(trace-capture PRIVATE LOADED_LATE=1)
# The linker drops what only a preload reaches, and with it the need for the rest of the hook.
target_compile_options(trace-capture PRIVATE ${no_plt} -ffunction-sections)
target_link_libraries(trace-capture PRIVATE common ${CMAKE_DL_LIBS})
# Without -Bsymbolic, our calls of our own exports would reach a preloaded libtrace.so.
target_link_options(trace-capture PRIVATE LINKER:--version-script=${capture_exports},--gc-sections
  LINKER:-z,nodelete,-z,now,-Bsymbolic)
if(NOT LIBTRACE_SANITIZE)
  target_link_options(trace-capture PRIVATE LINKER:-z,defs)
endif()
mark_protected(trace-capture)
set_target_properties(trace-capture PROPERTIES SOVERSION 1 LINK_DEPENDS ${capture_exports})
