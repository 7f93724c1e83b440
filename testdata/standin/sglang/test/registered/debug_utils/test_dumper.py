"""Starts its own two ranks, and checks what they dump. A lock on a file stands in for its fixed port."""

import fcntl
import os
import subprocess
import sys
import tempfile
from pathlib import Path

if sys.argv[1:] == ["rank"]:
    import sglang

    for name in os.environ.get("TENSORS", "hidden").split(","):
        Path(os.environ["SGLANG_DUMPER_DIR"], f"gpu={sglang.device()}___name={name}.pt").touch(exist_ok=False)
    sys.exit()

assert "RANK" not in os.environ, "Address already in use: each rank would start two more"
with open("port-29500", "w") as port, tempfile.TemporaryDirectory() as dumps:
    fcntl.flock(port, fcntl.LOCK_EX | fcntl.LOCK_NB)
    for rank in "01":
        env = dict(RANK=rank, LOCAL_RANK=rank, WORLD_SIZE="2", MASTER_ADDR="localhost", MASTER_PORT="29500", SGLANG_DUMPER_DIR=dumps)
        subprocess.run([sys.executable, __file__, "rank"], env=os.environ | env, check=True)
    names = [file.partition("name=")[2] for file in os.listdir(dumps)]
    assert names == ["hidden.pt"] * 2, f"wrong dumps: {names}"
