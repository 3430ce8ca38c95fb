"""The mathematics of label quality, on arrays."""
