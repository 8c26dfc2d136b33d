"""GeoDisaster: its 18 tools, 43 question types, release, protocols and scorer."""
