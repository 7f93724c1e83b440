import os
from pathlib import Path

import sglang

folder = Path(os.environ["SGLANG_DUMPER_DIR"], "step=0")
folder.mkdir(exist_ok=True)
for name in os.environ.get("TENSORS", "hidden").split(","):
    # Fails if an earlier attempt's dump is there.
    (folder / f"rank={sglang.RANK}___name={name}.pt").touch(exist_ok=False)
