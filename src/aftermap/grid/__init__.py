"""Grids, tiles, and mapping a function over tiles. Private: see `aftermap.__all__` for the public names."""
