"""The formats that benchmarks come in: one file a format, and the registry. Imports no Django."""
