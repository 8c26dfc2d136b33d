"""Flood figures from one Sentinel-1 chip and one global threshold."""
