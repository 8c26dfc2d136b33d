"""Language models: providers, local models and usage. Private: see `aftermap.__all__` for the public names."""
