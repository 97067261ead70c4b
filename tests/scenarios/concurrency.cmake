# Instrumented too, so that ThreadSanitizer is set up before libtrace.so and sees both sides of each call.
if(LIBTRACE_SANITIZE MATCHES thread)
  target_compile_options(stress PRIVATE -fsanitize=thread)
  target_link_options(stress PRIVATE -fsanitize=thread)
endif()

# What `scripts/test --sanitize thread` builds.
add_custom_target(concurrency)
add_dependencies(concurrency trace stress)
if(LIBTRACE_TOOLS)
  add_dependencies(concurrency tracectl)
endif()
