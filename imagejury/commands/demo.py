"""Add a small simulated benchmark, and print the link at which to rate it."""

import argparse

from annotation import studies
from benchmarks import address
from imagejury.demo.making import demo_study


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """It takes none."""


def run(args: argparse.Namespace) -> None:
    print(address.absolute(studies.invite_path(demo_study())))
