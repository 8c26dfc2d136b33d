"""Where events come from. Private: see `aftermap.__all__` for the public names."""
