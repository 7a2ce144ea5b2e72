# What is installed besides the targets, and the Debian package that `cpack` makes of it all.
set(here ${CMAKE_CURRENT_LIST_DIR})

include(CMakePackageConfigHelpers)
set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/hotledger)
write_basic_package_version_file(hotledger-config-version.cmake COMPATIBILITY SameMinorVersion)
install(EXPORT hotledger-targets NAMESPACE hotledger:: DESTINATION ${package_dir})
install(FILES ${here}/hotledger-config.cmake ${PROJECT_BINARY_DIR}/hotledger-config-version.cmake
        DESTINATION ${package_dir})
install(DIRECTORY engine/include/ net/include/ TYPE INCLUDE)
install(DIRECTORY docs/ TYPE DOC)

if(NOT TARGET hotledger_program)
  return()
endif()

# Installs what `hotledger ARGN` prints as `file`, so that it always matches the program.
function(install_program_output file)
  set(generated ${PROJECT_BINARY_DIR}/generated/${file})
  cmake_path(GET generated PARENT_PATH generated_dir)
  cmake_path(GET file PARENT_PATH destination)
  install(CODE "
    file(MAKE_DIRECTORY \"${generated_dir}\")
    execute_process(COMMAND \"$<TARGET_FILE:hotledger_program>\" ${ARGN}
                    OUTPUT_FILE \"${generated}\" COMMAND_ERROR_IS_FATAL ANY)")
  install(FILES ${generated} DESTINATION ${destination})
endfunction()
install_program_output(${CMAKE_INSTALL_MANDIR}/man1/hotledger.1 man)
install_program_output(${CMAKE_INSTALL_DATADIR}/bash-completion/completions/hotledger completion bash)
install_program_output(${CMAKE_INSTALL_DATADIR}/zsh/vendor-completions/_hotledger completion zsh)
install_program_output(${CMAKE_INSTALL_DATADIR}/fish/vendor_completions.d/hotledger.fish completion fish)

install(FILES ${here}/hotledger.service DESTINATION lib/systemd/system)
install(FILES ${here}/hotledger.sysusers DESTINATION lib/sysusers.d RENAME hotledger.conf)
# Only in the package, as dpkg keeps the settings in use and `cmake --install` would overwrite them.
install(FILES ${here}/hotledger.toml DESTINATION /etc/hotledger COMPONENT settings EXCLUDE_FROM_ALL)

set(CPACK_GENERATOR DEB)
set(CPACK_INSTALL_CMAKE_PROJECTS
    "${PROJECT_BINARY_DIR};hotledger;ALL;/;${PROJECT_BINARY_DIR};hotledger;settings;/")
set(CPACK_PACKAGE_CONTACT "The hotledger project")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "Durable, exactly-once ledger for balances that everyone hits at once")
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION "The daemon, its command line, the benchmark and the C++ libraries.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION database)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "systemd | systemd-standalone-sysusers, procps, tzdata")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "libabsl-dev, libfmt-dev, librocksdb-dev, libssl-dev, libzstd-dev")
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${here}/conffiles ${here}/postinst ${here}/prerm)
set(CPACK_STRIP_FILES ON)
include(CPack)
