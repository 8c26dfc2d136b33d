"""The native toolset. Private: see `aftermap.__all__` for the public names."""
