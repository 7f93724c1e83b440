add_test(NAME ${group}.Unit COMMAND ${CMAKE_COMMAND} -E true)
