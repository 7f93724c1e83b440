# Stands in for ctest's own commands, and notes each call with its arguments exactly as they came.
# ctest's listing would not do: it leaves out properties, arguments and whole tests, and takes quadratic time.
# %R begins a record and %F a field. A record has the command, ARGC, and at least that many arguments.

cmake_policy(PUSH)
cmake_policy(VERSION 3.21)

foreach(ctestrun_command add_test set_tests_properties set_directory_properties ctestrun_note)
  string(CONFIGURE [[
    function(@ctestrun_command@)
      # Twelve at a stroke take far less time than a loop.
      set_property(GLOBAL APPEND_STRING PROPERTY ctestrun_calls "%R@ctestrun_command@%F${ARGC}%F${ARGV0}%F${ARGV1}%F${ARGV2}%F${ARGV3}%F${ARGV4}%F${ARGV5}%F${ARGV6}%F${ARGV7}%F${ARGV8}%F${ARGV9}%F${ARGV10}%F${ARGV11}")
      if(ARGC GREATER 12)
        foreach(i RANGE 12 ${ARGC})
          set_property(GLOBAL APPEND_STRING PROPERTY ctestrun_calls "%F${ARGV${i}}")
        endforeach()
      endif()
    endfunction()
  ]] ctestrun_code @ONLY)
  cmake_language(EVAL CODE "${ctestrun_code}")
endforeach()

# This one adds its tests unseen. So it is asked to put each line's groups behind the name, and to list the names.
if(COMMAND discover_tests)
  function(discover_tests)
    set(ctestrun_arguments "")
    set(ctestrun_TEST_LIST "")
    math(EXPR ctestrun_last "${ARGC} - 1")
    foreach(i RANGE ${ctestrun_last})
      string(APPEND ctestrun_arguments " \"\${ARGV${i}}\"")
      if(ARGV${i} MATCHES "^TEST_(NAME|LIST)$")
        math(EXPR ctestrun_next "${i} + 1")
        set(ctestrun_${ARGV${i}} "${ARGV${ctestrun_next}}")
      endif()
    endforeach()
    set(ctestrun_name "${ctestrun_TEST_NAME}%G\\0%G\\1%G\\2%G\\3%G\\4%G\\5%G\\6%G\\7%G\\8%G\\9%E")
    cmake_language(EVAL CODE "
      _discover_tests(${ctestrun_arguments} TEST_NAME \"\${ctestrun_name}\" TEST_LIST ctestrun_found)
      ctestrun_note(discover_tests \"\${ctestrun_found}\" ${ctestrun_arguments})")
    if(NOT ctestrun_TEST_LIST STREQUAL "")
      string(REGEX REPLACE "%G[^%E]*%E" "" ctestrun_found "${ctestrun_found}")
      set(${ctestrun_TEST_LIST} "${ctestrun_found}" PARENT_SCOPE)
    endif()
  endfunction()
endif()

function(ctestrun_finish)
  foreach(name CMAKE_VERSION ${ARGV})
    ctestrun_note(variable ${name} "${${name}}")
  endforeach()
  execute_process(COMMAND "${ctestrun_self}" __environ OUTPUT_FILE "${ctestrun_dir}/environment")
  get_property(calls GLOBAL PROPERTY ctestrun_calls)
  file(WRITE "${ctestrun_dir}/calls" "${calls}%R")
endfunction()

cmake_policy(POP)

# These are macros, and outside our policies, since the project's files run within them.
macro(subdirs)
  foreach(ctestrun_folder ${ARGV})
    ctestrun_note(enter "${ctestrun_folder}")
    _subdirs("${ctestrun_folder}")
    ctestrun_note(leave)
  endforeach()
endmacro()

macro(add_subdirectory ctestrun_subdirectory)
  subdirs("./${ctestrun_subdirectory}")
endmacro()
