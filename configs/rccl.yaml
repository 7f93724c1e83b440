# yaml-language-server: $schema=ctestrun.schema.json
#
# RCCL's tuner and profiler plugins, driven through rccl-tests. From anywhere in its checkout:
#
#   ctestrun --config rccl.yaml --gpus auto
#   ctestrun --config rccl.yaml --gpus auto --slurm    # in an allocation of two nodes, the multi-node test too
#
# Tried on a stand-in (testdata/standin/rccl), not on RCCL itself.

root: {markers: [ext-tuner, ext-profiler]}

params:                       # change any of them with --set
  perf: rccl-tests/build      # the folder of all_reduce_perf
  tuner: ext-tuner/example/libnccl-tuner-example.so
  profiler: ext-profiler/example/librccl-profiler.so
  csv: test/ext-plugins/assets/csv_confs
  mpirun: ""

env:
  NCCL_DEBUG: INFO
  HSA_NO_SCRATCH_RECLAIM: 1

steps:
  empty-dumps: {clean: dumps}

x-perf: &on-4-gpus
  run: ["{perf}/all_reduce_perf", -b, 8, -e, 128M, -f, 2, -g, 1]
  ranks: 4
  mpirun: "{mpirun}"
  requires: {gpus: 4}
  timeout: 10m
  metrics:
    bus-bandwidth: {match: '# Avg bus bandwidth *: *(\S+)', min: 0.001}

suites:
  tuner:
    requires: {files: "{tuner}"}
    env: {NCCL_TUNER_PLUGIN: "{root}/{tuner}", NCCL_DEBUG_SUBSYS: TUNING}
    commands:
      # Only the plugin's own lines count: RCCL carries on with its internal tuner if the plugin does not load.
      valid-with-wildcards: &applies
        <<: *on-4-gpus
        env: {NCCL_TUNER_CONFIG_FILE: "{root}/{csv}/valid_config_with_wildcards.conf"}
        must:
          - &loaded 'TUNER/ExamplePlugin: Loaded \d+ tuning configurations'
          - &applied "TUNER/ExamplePlugin: Applied config for collType="
      valid-without-wildcards:
        <<: *applies
        env: {NCCL_TUNER_CONFIG_FILE: "{root}/{csv}/valid_config_without_wildcards.conf"}
      incorrect-values:
        <<: *applies
        env: {NCCL_TUNER_CONFIG_FILE: "{root}/{csv}/incorrect_values_config.conf"}
      unsupported-algorithm-or-protocol:
        <<: *on-4-gpus
        env: {NCCL_TUNER_CONFIG_FILE: "{root}/{csv}/unsupported_algo_proto_config.conf"}
        must: [*loaded, "TUNER/ExamplePlugin: Algorithm/protocol .*(is marked as IGNORE|out of bounds)"]
      # The last three files are written for eight ranks on a node.
      single-node: &on-8-gpus
        <<: *applies
        env: {NCCL_TUNER_CONFIG_FILE: "{root}/{csv}/singlenode_config.conf"}
        ranks: 8
        requires: {gpus: 8}
      no-match:
        <<: *on-8-gpus
        env: {NCCL_TUNER_CONFIG_FILE: "{root}/{csv}/no_matching_config.conf"}
        must: *loaded
        must-not: *applied
      multi-node:
        <<: *on-8-gpus
        env: {NCCL_TUNER_CONFIG_FILE: "{root}/{csv}/multinode_config.conf", NCCL_IGNORE_CPU_AFFINITY: 1, NCCL_DMABUF_ENABLE: 1}
        ranks: 16
        nodes: 2
        interfaces: [eth0, eth1]

  profiler:
    requires: {files: "{profiler}"}
    needs: empty-dumps
    env: {NCCL_PROFILER_PLUGIN: "{root}/{profiler}", NCCL_PROFILE_EVENT_MASK: 255}
    commands:
      allreduce-trace:
        <<: *on-4-gpus
        env: {NCCL_PROFILE_DUMP_FILE: "{root}/dumps/allreduce"}
        must: "PROFILER/Plugin: init"
        files: ["{root}/dumps/allreduce_*_0.json", "{root}/dumps/allreduce_*_1.json",   # one for each rank
                "{root}/dumps/allreduce_*_2.json", "{root}/dumps/allreduce_*_3.json"]
        traces:
          file: "{root}/dumps/allreduce_*.json"
          events: [{name: AllReduce, category: COLL, min: 2}, {category: GROUP}]
