# A project of its own, built by scripts/fuzz with Clang: NAME.c becomes the fuzzer NAME.
cmake_minimum_required(VERSION 3.16)
project(libtrace-fuzz LANGUAGES C)

get_filename_component(root ../.. ABSOLUTE)
set(CMAKE_C_STANDARD 11)
include_directories(${root} ${root}/include)
add_compile_definitions(_GNU_SOURCE FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION)
add_compile_options(-O1 -g -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all)
add_link_options(-fsanitize=fuzzer,address,undefined LINKER:--wrap=open)

file(GLOB shared CONFIGURE_DEPENDS ${root}/common/*.c ${root}/format/*.c ${root}/analysis/reader/*.c
  ${root}/analysis/symbols/*.c ${root}/analysis/import/*.c ${root}/analysis/util/array.c ${root}/analysis/util/utf8.c support/*.c)
list(REMOVE_ITEM shared ${root}/common/buffer.c)
add_library(shared OBJECT ${shared})

file(GLOB targets CONFIGURE_DEPENDS *.c)
foreach(source ${targets})
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE shared lz4 dw elf stdc++)
endforeach()
