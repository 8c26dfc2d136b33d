"""Plans kept as files. Private: see `aftermap.__all__` for the public names."""
