"""Areas, regions, overlay and road graphs. Private: see `aftermap.__all__` for the public names."""
