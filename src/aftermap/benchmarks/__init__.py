"""Benchmarks, the dialects of tools that they use, and the runner that they share."""
