# What `cmake --install` installs. The man page and completions come from the binary's own help.
include(GNUInstallDirs)

set(manuals ${PROJECT_BINARY_DIR}/manuals)
install(CODE "execute_process(COMMAND_ERROR_IS_FATAL ANY COMMAND
  \"${CMAKE_CURRENT_LIST_DIR}/manuals\" \"${manuals}\" ${CMAKE_CROSSCOMPILING_EMULATOR}
  \"$<TARGET_FILE:tailwise>\")")

install(TARGETS tailwise)
install(FILES ${manuals}/tailwise.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES ${manuals}/tailwise.bash RENAME tailwise
        DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
install(FILES ${manuals}/_tailwise DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/site-functions)
install(FILES ${manuals}/tailwise.fish DESTINATION ${CMAKE_INSTALL_DATADIR}/fish/vendor_completions.d)
install(FILES LICENSE README.md TYPE DOC)
install(DIRECTORY docs TYPE DOC)
