"""Building damage on xBD tiles, from stored labels and cell tables."""
