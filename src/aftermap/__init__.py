"""Aftermap."""
