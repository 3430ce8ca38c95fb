"""The board of metrics: how well each agrees with people."""
