"""What the command line does, as functions. Private: see `aftermap.__all__` for the public names."""
