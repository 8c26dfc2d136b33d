"""Readers, and the conventions by which they recognise roles, units and columns."""
