"""The small evaluator with real SigLIP weights: on avt's ratings, and on drawn scenes.

    python -m tests.perf.evaluator avt|scenes

Prints the card's figures for the held-out prompts.
"""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tests.evaluation.scenes import write_scenes
from tests.processes import SHARED, embedded_environment


def main(data):
    with tempfile.TemporaryDirectory() as scratch:
        env = embedded_environment(f"{scratch}/home")

        def run(*arguments):
            command = [sys.executable, "-m", "imagejury", *map(str, arguments)]
            return subprocess.run(command, env=env, check=True, stdout=subprocess.PIPE).stdout

        folder = SHARED / "avt" if data == "avt" else write_scenes(Path(scratch, "scenes"), 80, 3)
        run("import", folder, "--benchmark", data)
        started = time.monotonic()
        card = json.loads(
            run("evaluator", "train", data, "--board", "ratings.alignment", "--name", data)
        )
        print(json.dumps({key: card[key] for key in ("splits", "test")}))
        print(f"{time.monotonic() - started:.0f} s")


if __name__ == "__main__":
    main(sys.argv[1])
