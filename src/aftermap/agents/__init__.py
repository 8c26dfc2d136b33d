"""Whatever turns a question into a plan. Private: see `aftermap.__all__` for the public names."""
