"""The command line. Private: see `aftermap.__all__` for the public names."""
