"""Getting a release onto this machine, and checking it."""
