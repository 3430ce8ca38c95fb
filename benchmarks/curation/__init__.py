"""Making a benchmark and keeping it fresh: post archives, balanced sampling and versions."""
