# A toy inference library's tests. Nothing here knows about ctestrun.
cmake_minimum_required(VERSION 3.21)
project(demo C)
enable_testing()

add_executable(model_test model_test.c)

# Every model test reads the vocabulary that this fixture provides.
add_test(NAME Vocabulary.Write COMMAND model_test write-vocabulary)
add_test(NAME Vocabulary.Remove COMMAND ${CMAKE_COMMAND} -E rm vocabulary.txt)
set_tests_properties(Vocabulary.Write PROPERTIES FIXTURES_SETUP vocabulary)
set_tests_properties(Vocabulary.Remove PROPERTIES FIXTURES_CLEANUP vocabulary)

foreach(name Gpt.Generate Gpt.BeamSearch Gpt.GenerateFP8 Gptj.Generate Llama.Generate Llama.LongContext Mamba.Generate)
  add_test(NAME ${name} COMMAND model_test generate ${name})
  set_tests_properties(${name} PROPERTIES FIXTURES_REQUIRED vocabulary)
endforeach()

add_test(NAME Llama.MultiGpu COMMAND model_test needs-gpus)
set_tests_properties(Llama.MultiGpu PROPERTIES SKIP_RETURN_CODE 77 LABELS gpu)

# The planted bug: these two use one cache file and lack a RESOURCE_LOCK.
# Their COST starts them together, so one fails in parallel and passes alone.
foreach(name Gpt.KvCache Llama.KvCache)
  add_test(NAME ${name} COMMAND model_test cache ${name})
  set_tests_properties(${name} PROPERTIES COST 100)
endforeach()
