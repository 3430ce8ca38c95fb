"""Trains predictors on PQPP and prints their figures on its test split.

python -m tests.perf.predictors words ngrams fast best bert
"""

import json
import resource
import subprocess
import sys
import tempfile

from tests.processes import SHARED, embedded_environment


def main(names):
    with tempfile.TemporaryDirectory() as home:
        env = embedded_environment(home) | {"OMP_NUM_THREADS": "1"}

        def run(*arguments):
            command = [sys.executable, "-m", "imagejury", *map(str, arguments)]
            return subprocess.run(command, env=env, check=True, stdout=subprocess.PIPE).stdout

        def seconds():
            return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

        run("import", SHARED / "pqpp", "--benchmark", "pqpp")
        for name in names:
            before = seconds()
            run("predict", "train", "pqpp", "--target", "generation", "--predictor", name)
            print(f"{name}: {seconds() - before:.0f} s of one core", flush=True)
            for target in ("generation", "p10", "rr"):
                flags = ("--target", target, "--predictor", name, "--json")
                found = json.loads(run("predict", "eval", "pqpp", *flags))
                line = "{pearson:.3f} ({pearson_low:.3f} to {pearson_high:.3f}), {kendall:.3f}"
                print(f"  {target}: {line.format(**found)}", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
