# yaml-language-server: $schema=ctestrun.schema.json
#
# sglang's distributed tests. From anywhere in its checkout:
#
#   ctestrun --config sglang.yaml --gpus auto --tag cuda --skip-tag nightly   # for each commit
#   ctestrun --config sglang.yaml --gpus auto --tag amd,nightly --shard 1/2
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

  nightly-2-gpu:
    tags: nightly
    locks: {port-29500: ^dumper}
    commands:
      # One process, which starts its own two ranks and checks the dumps in a folder of its own.
      dumper-cuda: &dumper
        run: ["{python}", test/registered/debug_utils/test_dumper.py]
        requires: {gpus: 2}
        timeout: 20m
        tags: cuda
        estimate: 30s
      dumper-amd: {<<: *dumper, tags: amd, estimate: 60s}

  nightly-4-gpu:
    tags: nightly
    commands:
      all-reduce-4:
        <<: *distributed
        ranks: 4
        requires: {gpus: 4}
        estimate: 5m
