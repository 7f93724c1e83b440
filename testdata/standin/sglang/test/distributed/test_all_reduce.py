import os

import sglang

# The other ranks then wait for ever.
assert os.environ.get("BROKEN_RANK") != str(sglang.RANK), "out of memory"

devices = sglang.all_gather(sglang.device())
assert len(set(devices)) == sglang.WORLD_SIZE, f"ranks share a GPU: {devices}"
print(f"rank {sglang.RANK} of {sglang.WORLD_SIZE} has its own GPU")
