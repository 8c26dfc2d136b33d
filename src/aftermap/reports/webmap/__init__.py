"""The report's interactive map, as data for its script."""
