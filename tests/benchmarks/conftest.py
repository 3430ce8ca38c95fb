import itertools

import pytest

from tests.benchmarks.files import write


@pytest.fixture
def folder(tmp_path):
    """Writes files into a new folder."""
    numbers = itertools.count()
    return lambda files: write(tmp_path / f"{next(numbers)}" / "data", files)


@pytest.fixture
def bring(cli, folder):
    """Imports files, or with `only` one of them, into the benchmark `b`."""

    def run(files, *flags, only="", slug="b"):
        return cli("import", folder(files) / only, "--benchmark", slug, "--json", *flags)

    return run
