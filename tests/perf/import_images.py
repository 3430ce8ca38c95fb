"""Hashing and decoding on one core and on all: python -m tests.perf.import_images

Times `import --dry-run` of 1,024-pixel PNG and JPEG files, less the time of an import with one
image, which is the command's start. Each is the best of three runs. Linux only: it sets the cores
that the command may use.
"""

import io
import os
import subprocess
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image

from tests.processes import IMAGEJURY, embedded_environment

IMAGES = 300


def photograph(format):
    """Smooth shapes with grain, which compress about as well as a generated image does."""
    rng = np.random.default_rng(0)
    shapes = Image.fromarray(rng.integers(20, 235, (16, 16, 3), np.uint8)).resize((1024, 1024))
    grainy = np.asarray(shapes) + rng.normal(0, 2, (1024, 1024, 3))
    out = io.BytesIO()
    Image.fromarray(grainy.clip(0, 255).astype(np.uint8)).save(out, format, quality=95)
    return out.getvalue()


def write(folder, count, format):
    (folder / "outputs/m").mkdir(parents=True)
    (folder / "prompts.csv").write_text("id,prompt\n" + "".join(f"{n},x\n" for n in range(count)))
    data = photograph(format)
    for n in range(count):
        (folder / f"outputs/m/{n}.{format}").write_bytes(data + str(n).encode())
    return folder


def seconds(folder, cores):
    env = embedded_environment(folder.parent / "home")
    command = [*IMAGEJURY, "import", folder, "--benchmark", "b", "--dry-run"]
    confine, start = partial(os.sched_setaffinity, 0, cores), time.perf_counter()
    subprocess.run(command, env=env, check=True, capture_output=True, preexec_fn=confine)
    return time.perf_counter() - start


if __name__ == "__main__":
    every = sorted(os.sched_getaffinity(0))
    with tempfile.TemporaryDirectory() as name:
        one = write(Path(name) / "one", 1, "png")
        seconds(one, every)  # Migrates.
        for format in ("png", "jpeg"):
            many = write(Path(name) / format, IMAGES + 1, format)
            for cores in (every[:1], every):
                long, short = (min(seconds(f, cores) for _ in range(3)) for f in (many, one))
                rate = IMAGES / (long - short)
                print(f"{format}, {len(cores)} of {len(every)} cores: {rate:.0f} images a second")
