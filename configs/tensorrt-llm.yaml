# yaml-language-server: $schema=ctestrun.schema.json
#
# TensorRT-LLM's C++ tests. From anywhere in its checkout:
#
#   ctestrun --config tensorrt-llm.yaml --model gpt,llama --variant fp8   # prepare the models, then test them
#   ctestrun --config tensorrt-llm.yaml unit-runtime                      # one group of unit tests; --tag unit runs all six
#   ctestrun --config tensorrt-llm.yaml multi-gpu --gpus auto             # all its tests, or with --model llama those of one
#
# Tried on a stand-in (testdata/standin/tensorrt-llm), not on TensorRT-LLM itself.

root: {markers: [scripts, examples, cpp]}
test-dir: cpp/build
output-junit: results-single-gpu-{models}-{variants}.xml
output-on-failure: true
parallel: 2
overrides:
  parallel: LLM_TEST_PARALLEL_OVERRIDE
  min-time-limit: CPP_TEST_TIMEOUT_OVERRIDDEN

params:                       # change any of them with --set
  python: python3
  scripts: cpp/tests/resources/scripts
  model_cache: ""             # --set model_cache=/data/models
  only_fp8: ""                # --set only_fp8=--only_fp8
  prepare: single-gpu         # --set prepare=multi-gpu passes --only_multi_gpu, and all that follows from it
  mpirun: ""                  # --set mpirun=mpirun.mpich

models:
  gpt:
    include: "Gpt[^j]"
    exclude: [GptSession, GptExecutor, GptTests]
    needs: &tokenizer "tokenizer-{prepare}"
    params: &gpt {script: gpt, example: gpt, args: --clean, folder: gpt2}
  gpt_session: {include: GptSession, needs: *tokenizer, params: *gpt}
  gpt_executor: {include: GptExecutor, needs: *tokenizer, params: *gpt}
  gpt_tests: {include: GptTests, needs: *tokenizer, params: *gpt}
  gptj: {include: Gptj, needs: &expected "expected-{prepare}"}
  llama: {include: Llama, needs: *tokenizer, params: {folder: Llama-3.2-1B}}
  chatglm: {include: ChatGlm, needs: *expected}
  medusa: {include: Medusa, needs: *expected}
  eagle: {include: Eagle, needs: *expected}
  mamba: {include: Mamba, needs: *expected}
  recurrentgemma: {include: RecurrentGemma, needs: *expected}
  encoder: {include: EncoderModelTestSingleGPU, needs: *expected}
  bart:
    include: BartBasicTest
    needs: &enc-dec "enc-dec-{prepare}"
    params: {script: enc_dec, args: --hf_repo_name facebook/bart-large-cnn}
  t5:
    include: [T5BasicTest, T5Beam2Test]
    needs: *enc-dec
    params: {script: enc_dec, args: --hf_repo_name t5-small, beams: "--beams 1,2"}
  enc_dec_language_adapter:
    include: LanguageAdapterBasicTest
    needs: *enc-dec
    params: {script: enc_dec, args: --hf_repo_name language_adapter-enc_dec_language_adapter}
  redrafter: {include: ExplicitDraftTokens, needs: *expected}

variants:
  fp8: {match: FP8}

# Models whose commands come out the same, such as gpt and gpt_executor, share one run of a step.
steps:
  engines:
    params: &defaults {script: "{model}", example: "{model}", multi: "", args: "", beams: ""}
    run: ["{python}", "{scripts}/build_{script}_engines.py", "--model_cache={model_cache?}",
          "{only_fp8?}", "{multi?}", "{args...}", "{beams...}"]
    env: {PYTHONPATH: "examples/{example}"}
    timeout: 30m

  expected-single-gpu: &generate
    needs: engines
    params: *defaults
    run: ["{python}", "{scripts}/generate_expected_{script}_output.py", "{only_fp8?}", "{args...}"]
    env: {PYTHONPATH: examples}
    timeout: 10m

  expected-on-2-ranks: &generate-on-ranks
    <<: *generate
    needs: {step: engines, params: {multi: --only_multi_gpu}}
    params: {<<: *defaults, ranks: 2}
    run: ["{ctestrun}", exec, "--ranks={ranks}", "--mpirun={mpirun?}", --,
          "{python}", "{scripts}/generate_expected_{script}_output.py", "{only_fp8?}", --only_multi_gpu, "{args...}"]

  expected-multi-gpu:
    <<: *generate-on-ranks
    needs: expected-on-2-ranks
    params: {<<: *defaults, ranks: 4}

  enc-dec:
    <<: *generate
    run: ["{python}", "{scripts}/generate_expected_enc_dec_output.py", "--model_cache={model_cache?}",
          "{only_fp8?}", "{multi?}", "{args...}", "{beams...}"]

  enc-dec-single-gpu: {needs: enc-dec}
  enc-dec-multi-gpu: {needs: {step: enc-dec, params: {multi: --only_multi_gpu, beams: ""}}}

  tokenizer-single-gpu: &tokenizer-info
    needs: expected-single-gpu
    run: ["{python}", examples/generate_xgrammar_tokenizer_info.py,
          "--model_dir=cpp/tests/resources/models/{folder}", "--output_dir=cpp/tests/resources/data/{folder}"]
    env: {PYTHONPATH: examples}
    timeout: 10m

  tokenizer-multi-gpu: {<<: *tokenizer-info, needs: expected-multi-gpu}

default-suites: [single-gpu]

suites:
  single-gpu: {deadline: 1h}

  unit-batch_manager: &unit
    test-dir: cpp/build/tests/unit_tests/batch_manager
    output-junit: results-unit-tests-batch_manager.xml
    deadline: 45m
    tags: unit
  unit-common: {<<: *unit, test-dir: cpp/build/tests/unit_tests/common, output-junit: results-unit-tests-common.xml}
  unit-executor: {<<: *unit, test-dir: cpp/build/tests/unit_tests/executor, output-junit: results-unit-tests-executor.xml}
  unit-kernels: {<<: *unit, test-dir: cpp/build/tests/unit_tests/kernels, output-junit: results-unit-tests-kernels.xml}
  unit-runtime: {<<: *unit, test-dir: cpp/build/tests/unit_tests/runtime, output-junit: results-unit-tests-runtime.xml}
  unit-thop: {<<: *unit, test-dir: cpp/build/tests/unit_tests/thop, output-junit: results-unit-tests-thop.xml}

  # GoogleTest binaries under mpirun. Rank 0 writes the report, whose cases join ours.
  # These three show the pattern: take the binaries and filters from your checkout. --model goes by their names.
  multi-gpu:
    output-junit: results-multi-gpu.xml
    params: {prepare: multi-gpu}
    commands:
      mpi-utils: &on-4-gpus
        run: [./mpiUtilsTest]
        dir: cpp/build/tests
        ranks: 4
        mpirun: "{mpirun}"
        leader-args: --gtest_output=xml:${CTESTRUN_ARTIFACTS}/report.xml
        requires: {gpus: 4}
        timeout: 25m
      LlamaExecutorTest:
        <<: *on-4-gpus
        run: [./executorTest, --gtest_filter=*LlamaExecutorTest*]
        needs: {step: tokenizer-multi-gpu, params: {model: llama, folder: Llama-3.2-1B}}
      T5BasicTest-4-gpus:
        <<: *on-4-gpus
        run: [./executorTest, --gtest_filter=T5MultiGPUTest*]
        needs: {step: enc-dec-multi-gpu, params: {model: t5, script: enc_dec, args: --hf_repo_name t5-small}}
