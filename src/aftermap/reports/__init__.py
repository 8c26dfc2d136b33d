"""Maps, documents and exports. Private: see `aftermap.__all__` for the public names."""
