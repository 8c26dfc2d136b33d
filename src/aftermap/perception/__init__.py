"""Imagery to hazard maps. Private: see `aftermap.__all__` for the public names."""
