"""`prepare`: getting a release onto the disk, checking it, and cutting the test bundle from it."""
