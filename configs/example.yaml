# yaml-language-server: $schema=ctestrun.schema.json
#
# Save this as ctestrun.yaml at the top of a project, and keep what you need:
# every key is optional. Paths start at this file's folder. See docs/config.md.

test-dir: build
deadline: 1h                  # for the whole run, retries included

models:                       # ctestrun --model gpt,llama
  gpt:
    include: "Gpt[^j]"        # patterns mean what they do for ctest -R
    exclude: GptExecutor      # for this model alone
    needs: engines
  llama:
    include: Llama
    needs: engines

variants:
  fp8: {match: FP8}           # left out unless --variant fp8

steps:                        # run before the tests that need them
  engines:
    run: [python3, build_engines.py, "--model={model}"]
    inputs: build_engines.py  # skipped while nothing changed and the outputs exist
    outputs: engines/{model}

locks:
  port-8080: [^ServerTest, ^ProxyTest]  # these never run at the same time

suites:                       # ctestrun unit, or ctestrun --tag nightly
  unit:
    label-regex: ^unit$
    deadline: 10m
  multi-gpu:
    tags: nightly
    commands:                 # tests that CMake does not know
      allreduce:
        run: [build/allreduce_perf]
        ranks: 4
        requires: {gpus: 4}   # skipped, with the reason, on a smaller machine
        metrics:
          bandwidth: {match: 'Avg bus bandwidth *: *([0-9.]+)', min: 10}
