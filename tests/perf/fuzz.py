"""Fuzzes every format's reader with atheris: `python -m tests.perf.fuzz -max_total_time=600`.

An input's first byte picks the file that the rest replaces. Each kind of crash is printed once.
"""

import sys
import tempfile
import traceback
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["benchmarks.formats"]):
    from benchmarks.formats import registry

    for each in registry.names():
        registry.format_named(each)

seen = set()


def try_one(data):
    files, name, _ = mutants.TARGETS[(data or b"\0")[0] % len(mutants.TARGETS)]
    try:
        mutants.read(files, name, data[1:])
    except Exception as error:
        ours = [f for f in traceback.extract_tb(error.__traceback__) if "/formats/" in f.filename]
        if (kind := (type(error), *(ours[-1][:2] if ours else ()))) not in seen:
            seen.add(kind)
            print(f"CRASH {kind} {error!s:.200} in {name}: {data[1:400]!r}", flush=True)


from imagejury import install  # noqa: E402

install.start_django()
from tests.benchmarks import mutants  # noqa: E402

corpus = Path(tempfile.mkdtemp())
for index, (_, _, sound) in enumerate(mutants.TARGETS):
    (corpus / str(index)).write_bytes(bytes([index]) + sound)
atheris.Setup([*sys.argv, str(corpus)], try_one)
atheris.Fuzz()
