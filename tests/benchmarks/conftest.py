import itertools

import pytest
from django.test import Client

from tests.benchmarks.sample_files import write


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


@pytest.fixture
def person(django_user_model):
    """A client that is signed in as a new person."""

    def sign_in(name, **roles):
        client = Client()
        client.force_login(django_user_model.objects.create_user(name, **roles))
        return client

    return sign_in
