"""GeoDisaster's three layers of measurement: the strict scorer, the runner's counters and the judge."""
