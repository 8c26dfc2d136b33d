"""Files to layers. Private: see `aftermap.__all__` for the public names."""
