"""Add a small simulated benchmark, and print the link at which to rate it."""

import argparse

from annotation.studies import lifecycle
from imagejury.core import site_address
from imagejury.demo.seeding import demo_study


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """It takes none."""


def run(args: argparse.Namespace) -> None:
    print(site_address.absolute(lifecycle.invite_path(demo_study())))
