# yaml-language-server: $schema=ctestrun.schema.json
#
# sglang's distributed tests. From anywhere in its checkout:
#
#   ctestrun --config sglang.yaml --gpus auto --tag cuda --skip-tag nightly --shard 1/2   # for each commit
#   ctestrun --config sglang.yaml --gpus auto --tag amd,nightly
#
# Tried on a stand-in (testdata/standin/sglang), not on sglang itself: register
# your own test files as these are.

root: {markers: [python/sglang, test]}

params:
  python: python3

env:
  PYTHONPATH: "{root}/python"

suites:
  2-gpu:
    commands:
      # A process for each rank, with RANK, WORLD_SIZE, MASTER_ADDR and MASTER_PORT. LOCAL_RANK picks its GPU.
      all-reduce: &distributed
        run: ["{python}", test/distributed/test_all_reduce.py]
        launcher: env
        ranks: 2
        requires: {gpus: 2}
        timeout: 20m
        tags: [cuda, amd]
        estimate: 90s         # balances shards until the history has a measured time
      dumper:
        <<: *distributed
        run: ["{python}", test/distributed/test_dumper.py]
        tags: [cuda]
        estimate: 30s
        env: {SGLANG_DUMPER_DIR: "${CTESTRUN_ARTIFACTS}"}
        files: ["**/rank=0___name=hidden*.pt", "**/rank=1___name=hidden*.pt"]
        no-files: "**/*name=filtered*"

  4-gpu:
    tags: nightly
    commands:
      all-reduce-4:
        <<: *distributed
        ranks: 4
        requires: {gpus: 4}
        estimate: 5m
