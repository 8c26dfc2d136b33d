"""Tools, plans, the checker, the executor and the evidence. Private: see `aftermap.__all__` for the public names."""
