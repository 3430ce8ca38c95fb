"""Frozen, citable copies of boards, and the bundles that let anyone verify them."""
