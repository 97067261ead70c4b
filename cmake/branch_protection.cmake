# One library without the notes for IBT and the shadow stack switches them off for the whole process, and one without
# the note for BTI is itself unprotected.
if(CMAKE_SYSTEM_PROCESSOR STREQUAL aarch64)
  # libgcc's out-of-line atomics have a constructor, which may lack its landing pad. Without a PLT, even a call into
  # a static library is indirect here, so the note cannot be forced on an lz4 that was compiled that way.
  set(landing_pads -mbranch-protection=standard -mno-outline-atomics -fplt)
  execute_process(COMMAND ${CMAKE_OBJDUMP} --reloc ${LZ4_ARCHIVE} OUTPUT_VARIABLE relocations)
  if(NOT relocations MATCHES "GOT_PAGE +LZ4_")
    set(protection_notes LINKER:-z,force-bti)
  endif()
else()
  set(no_plt -fno-plt)
  set(landing_pads -fcf-protection=full)
  set(protection_notes LINKER:-z,ibt,-z,shstk)
endif()

include(CheckCSourceCompiles)
list(JOIN landing_pads " " CMAKE_REQUIRED_FLAGS)
set(CMAKE_REQUIRED_LINK_OPTIONS ${protection_notes})
check_c_source_compiles("int main(void) { return 0; }" LIBTRACE_BRANCH_PROTECTION)
unset(CMAKE_REQUIRED_FLAGS)
unset(CMAKE_REQUIRED_LINK_OPTIONS)
if(NOT LIBTRACE_BRANCH_PROTECTION)
  unset(landing_pads)
  unset(protection_notes)
endif()

# A distribution's lz4 and libc_nonshared.a may lack the notes, so they are forced, and for AArch64 the linker says so.
# They are still true: we reach that code by direct calls only, as tests/scenarios/test_protection.py checks. The loader
# calls the start files' code indirectly, so they are left out, which also spares every process three page faults.
function(mark_protected library)
  target_link_options(${library} PRIVATE -nostartfiles ${protection_notes})
endfunction()
