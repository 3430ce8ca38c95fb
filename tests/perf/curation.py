"""The post pipeline on a real model: `python -m tests.perf.curation [STORIES] [WEIGHTS]`.

The posts are made up, so each stage can be held against what they were made to be.
"""

import os
import sys
import tempfile
import time
from pathlib import Path

from imagejury import install
from imagejury.cli import main

stories = int(sys.argv[1]) if sys.argv[1:] else 11
weights = sys.argv[2] if sys.argv[2:] else "HuggingFaceTB/SmolVLM-256M-Instruct"
with tempfile.TemporaryDirectory() as folder:
    os.environ.pop("DATABASE_URL", None)
    os.environ.update(
        IMAGEJURY_HOME=f"{folder}/home",
        IMAGEJURY_JUDGE_LOCAL_WEIGHTS=weights,
        IMAGEJURY_JUDGE_LOCAL_IMAGE_SIZE="512",
    )
    install.start_django()
    from tests.evaluation.curation.archive import Archive

    archive, started = Archive(stories), time.monotonic()
    path = str(archive.write(Path(folder) / "posts"))
    main(["posts", "add", path, "--benchmark", "b", "--judge", "local", "--wait"])
    from evaluation.curation.models import Sample
    from evaluation.curation.prompt_texts import words

    for sample in Sample.objects.order_by("pk"):
        fate = sample.dropped or sample.grade
        print(f"{sample.posts[-1]['text'][:50]!r} -> {sample.text[:70]!r}: {fate}")
    kept = [words(each.text) for each in Sample.objects.filter(dropped="", grade="benchmark")]
    right = sum(words(each) in kept for each in archive.drawn)
    print(f"{archive.count} posts in {time.monotonic() - started:.0f} s: {len(kept)} for review.")
    print(f"{right} of the {len(archive.drawn)} true prompts are among them, word for word.")
