foreach(name
    GptDecoderTest.Greedy GptDecoderTest.FP8 GptSessionTest.Run GptExecutorTest.Run GptTests.Run GptjTest.Run
    LlamaTest.Run LlamaTest.FP8 ChatGlmTest.Run MedusaTest.Run EagleTest.Run RecurrentGemmaTest.Run
    EncoderModelTestSingleGPU.Run BartBasicTest.Run T5BasicTest.Run T5Beam2Test.Run LanguageAdapterBasicTest.Run
    ExplicitDraftTokensTest.Run)
  add_test(NAME ${name} COMMAND ${CMAKE_COMMAND} -E true)
endforeach()
add_test(NAME MambaTest.Run COMMAND sh -c [[test -z "$SHAKY" || ! mkdir tried]])

foreach(group batch_manager common executor kernels runtime thop)
  add_subdirectory(unit_tests unit_tests/${group})
endforeach()
