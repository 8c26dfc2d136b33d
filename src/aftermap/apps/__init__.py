"""Front ends: they parse, call and print. Private: see `aftermap.__all__` for the public names."""
