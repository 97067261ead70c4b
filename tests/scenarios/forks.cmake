# libtrace.so's own objects, with a definition of the function that its test points call.
add_library(trace_with_points SHARED points/reached.c $<TARGET_OBJECTS:trace>)
target_link_libraries(trace_with_points PRIVATE recording)
target_link_options(trace_with_points PRIVATE $<TARGET_PROPERTY:trace,LINK_OPTIONS>)
set_target_properties(fork_at held_up PROPERTIES ENABLE_EXPORTS ON)
