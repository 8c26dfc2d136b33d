"""Agents on GeoDisaster tasks: the two published settings, the template baseline, and our own."""
