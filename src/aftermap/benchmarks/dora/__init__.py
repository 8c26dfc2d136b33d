"""DORA: its 108 tools, its release, its protocol and its scorer."""
