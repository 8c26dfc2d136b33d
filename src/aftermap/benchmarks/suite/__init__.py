"""Our own test suite: generated events, and questions composed from parts, with independent truth."""
