# The installed tree refers to itself only by relative paths, so it can be moved. docs/install.md lists it.
set(private_directory ${CMAKE_INSTALL_LIBDIR}/libtrace)
install(TARGETS trace DESTINATION ${private_directory})
# Beside the reader library, where the Python package finds both by name.
install(TARGETS trace-capture LIBRARY NAMELINK_SKIP)
install(TARGETS standin standin_sdk LIBRARY DESTINATION ${private_directory}/standin)
install(FILES ${PROJECT_BINARY_DIR}/standin/libroctx64.so.1 ${PROJECT_BINARY_DIR}/standin/librocprofiler-sdk-roctx.so.0
  DESTINATION ${private_directory}/standin)
install(FILES include/libtrace/libtrace.h DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/libtrace)

configure_file(cmake/announce.cmake.in announce.cmake @ONLY)
install(SCRIPT ${PROJECT_BINARY_DIR}/announce.cmake)

# lz4 and xxHash are linked in, and their licences ask binaries to carry the notice that opens each header.
find_path(LZ4_INCLUDE lz4.h)
set(notices "libtrace's binaries contain code from lz4 and xxHash, under these terms.\n")
foreach(header ${LZ4_INCLUDE}/lz4.h ${XXHASH_INCLUDE}/xxhash.h)
  file(READ ${header} text LIMIT 4096)
  string(FIND "${text}" "*/" end)
  string(SUBSTRING "${text}" 0 ${end} text)
  string(APPEND notices "\n${text}*/\n")
endforeach()
file(WRITE ${PROJECT_BINARY_DIR}/THIRD-PARTY-NOTICES "${notices}")
install(FILES ${PROJECT_BINARY_DIR}/THIRD-PARTY-NOTICES DESTINATION ${CMAKE_INSTALL_DATAROOTDIR}/doc/tracectl)

if(LIBTRACE_TOOLS)
  install(TARGETS tracectl)
  if(otf2_licence)
    install(FILES ${otf2_licence} DESTINATION ${CMAKE_INSTALL_DATAROOTDIR}/doc/tracectl RENAME OTF2-NOTICE)
  endif()
  install(FILES scripts/completion.sh DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions RENAME tracectl)

  set_target_properties(trace-reader PROPERTIES EXPORT_NAME reader)
  install(TARGETS trace-reader EXPORT reader INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
  install(FILES include/libtrace/batch.h include/libtrace/links.h include/libtrace/reader.h
    DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/libtrace)

  # The plain name `libtrace` belongs to the packet library, in pkg-config too.
  include(CMakePackageConfigHelpers)
  set(package_directory ${CMAKE_INSTALL_LIBDIR}/cmake/libtrace-reader)
  write_basic_package_version_file(libtrace-reader-config-version.cmake COMPATIBILITY SameMajorVersion)
  install(EXPORT reader NAMESPACE libtrace:: FILE libtrace-reader-config.cmake DESTINATION ${package_directory})
  install(FILES ${PROJECT_BINARY_DIR}/libtrace-reader-config-version.cmake DESTINATION ${package_directory})

  file(RELATIVE_PATH include_from_lib ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
  configure_file(cmake/libtrace-reader.pc.in libtrace-reader.pc @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/libtrace-reader.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endif()

# The man pages are made by running tracectl, which a cross build cannot do.
if(LIBTRACE_TOOLS AND NOT CMAKE_CROSSCOMPILING)
  set(generator ${PROJECT_SOURCE_DIR}/cmake/manual.awk)
  set(pages tracectl.1 libtrace.7)
  foreach(page ${pages})
    set(template ${PROJECT_SOURCE_DIR}/docs/man/${page}.in)
    add_custom_command(OUTPUT ${page} DEPENDS tracectl ${generator} ${template} VERBATIM
      COMMAND env TRACECTL=$<TARGET_FILE:tracectl> VERSION=${PROJECT_VERSION} awk -f ${generator} ${template} > ${page})
    string(REGEX MATCH "[0-9]$" section ${page})
    install(FILES ${PROJECT_BINARY_DIR}/${page} DESTINATION ${CMAKE_INSTALL_MANDIR}/man${section})
  endforeach()
  add_custom_target(manual ALL DEPENDS ${pages})
endif()
