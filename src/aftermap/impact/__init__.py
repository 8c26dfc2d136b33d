"""Exposure and access. Private: see `aftermap.__all__` for the public names."""
