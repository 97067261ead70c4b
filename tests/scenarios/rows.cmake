# The real hook, with the APIs of tests/apis in place of the product's.
add_preload(test_rows)
target_include_directories(test_rows BEFORE PRIVATE apis)

add_executable(signatures_linked programs/signatures_client.c)
target_compile_definitions(signatures_linked PRIVATE LINKED)
target_link_libraries(signatures_linked PRIVATE test_signatures ${CMAKE_DL_LIBS})
