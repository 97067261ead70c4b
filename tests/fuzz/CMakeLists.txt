# A project of its own, built by scripts/fuzz with Clang: NAME.c becomes the fuzzer NAME.
cmake_minimum_required(VERSION 3.16)
project(libtrace-fuzz LANGUAGES C)

get_filename_component(root ../.. ABSOLUTE)
set(CMAKE_C_STANDARD 11)
include_directories(${root} ${root}/include)
add_compile_definitions(_GNU_SOURCE FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION)
add_compile_options(-O1 -g -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all)
add_link_options(-fsanitize=fuzzer,address,undefined LINKER:--wrap=open)

# An archive, so that the linker takes from these folders only what the reader uses.
set(folders common format analysis/util analysis/symbols analysis/reader analysis/model analysis/import
  analysis/import/trace_event tests/fuzz/support)
list(TRANSFORM folders REPLACE ".+" "${root}/\\0/*.c")
file(GLOB shared CONFIGURE_DEPENDS ${folders})
list(REMOVE_ITEM shared ${root}/common/buffer.c)
add_library(shared STATIC ${shared})

file(GLOB targets CONFIGURE_DEPENDS *.c)
foreach(source ${targets})
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE shared lz4 dw elf stdc++ yajl z)
endforeach()
