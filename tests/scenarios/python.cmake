# The package finds its libraries in the build/ beside its scripts/, so give it a checkout with this build.
set(checkout ${CMAKE_CURRENT_BINARY_DIR}/checkout)
file(MAKE_DIRECTORY ${checkout}/build)
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/scripts ${checkout}/scripts SYMBOLIC)
foreach(library libtrace-reader.so.1 libtrace-capture.so.1)
  file(CREATE_LINK ${PROJECT_BINARY_DIR}/${library} ${checkout}/build/${library} SYMBOLIC)
endforeach()
