# yaml-language-server: $schema=ctestrun.schema.json
#
# RCCL's tuner and profiler plugins, driven through rccl-tests. From anywhere in its checkout:
#
#   ctestrun --config rccl.yaml --gpus auto
#   ctestrun --config rccl.yaml --gpus auto --slurm    # in an allocation of two nodes, the multi-node test too
#
# Tried on a stand-in (testdata/standin/rccl), not on RCCL itself: take the paths,
# messages and counts of events from your checkout.

root: {markers: [ext-tuner, ext-profiler]}

params:                       # change any of them with --set
  perf: rccl-tests/build      # the folder of all_reduce_perf
  tuner: ext-tuner/example/libnccl-tuner-example.so
  profiler: ext-profiler/example/librccl-profiler.so
  mpirun: ""

env:
  NCCL_DEBUG: INFO

steps:
  empty-dumps: {clean: dumps}

suites:
  tuner:
    requires: {files: "{tuner}"}
    env: {NCCL_TUNER_PLUGIN: "{root}/{tuner}"}
    commands:
      allreduce: &allreduce
        run: ["{perf}/all_reduce_perf", -b, 8, -e, 128M, -f, 2, -g, 1]
        ranks: 4
        mpirun: "{mpirun}"
        requires: {gpus: 4}
        timeout: 10m
        must: ["TUNER/Plugin: Using", "Out of bounds values *: 0 OK"]
        must-not: NCCL WARN
        metrics:
          bus-bandwidth: {match: '# Avg bus bandwidth *: *(\S+)', min: 0.001}
      allreduce-two-nodes:
        <<: *allreduce
        ranks: 8
        nodes: 2
        interfaces: [eth0, eth1]

  profiler:
    requires: {files: "{profiler}"}
    needs: empty-dumps
    retries: 0                # a retry would find the first attempt's traces
    env: {NCCL_PROFILER_PLUGIN: "{root}/{profiler}", NCCL_PROFILE_EVENT_MASK: 255}
    commands:
      allreduce-trace:
        <<: *allreduce
        env: {NCCL_PROFILE_DUMP_FILE: "{root}/dumps/allreduce"}
        must: "PROFILER/Plugin: init"
        traces:
          file: "{root}/dumps/allreduce*.json"
          events: [{name: AllReduce, category: COLL, min: 2}, {category: GROUP}]
