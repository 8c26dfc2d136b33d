"""Map tiles of any layer or result: packed once by a worker, then drawn by the server from mapped arrays."""
