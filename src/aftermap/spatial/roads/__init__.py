"""Road graphs: building them from lines, snapping points onto them, and shortest paths."""
