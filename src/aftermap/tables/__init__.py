"""Filtering, totals, ranking and arithmetic with units. Private: see `aftermap.__all__` for the public names."""
