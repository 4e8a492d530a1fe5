# Writes ${page} from ${template}. The options come from the --help of ${program}, so that they
# are described in one place.

set(help "Run it with --help.")
if(program)
  cmake_path(GET program PARENT_PATH folder)
  cmake_path(GET program FILENAME name)
  # By its bare name, which it repeats in its usage line.
  set(ENV{PATH} ${folder})
  execute_process(COMMAND ${name} --help OUTPUT_VARIABLE help OUTPUT_STRIP_TRAILING_WHITESPACE
                  COMMAND_ERROR_IS_FATAL ANY)
endif()
string(REPLACE "\\" "\\e" help "${help}")
string(REPLACE "-" "\\-" help "${help}")
string(REPLACE "'" "\\(aq" help "${help}")
string(REPLACE "\n." "\n\\&." help "${help}")
configure_file(${template} ${page} @ONLY)
file(TOUCH ${page})
