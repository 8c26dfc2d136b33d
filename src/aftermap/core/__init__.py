"""Errors, units, files and text that every folder shares. Private: see `aftermap.__all__` for the public names."""
