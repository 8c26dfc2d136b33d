"""Damage grades for building footprints, learned from a few labels of the same event."""
