"""Locks on files. The system lets go when the file is closed or the process ends, so a kill leaves none behind."""

import sys
from typing import IO

# Windows keeps others from reading the locked bytes, so these lie past the end of the file.
_FAR_BYTES = 2**30


def lock(stream: IO[bytes], *, wait: bool = False) -> bool | None:
    """False if another holds it; None on a file system without locks, as some network ones are."""
    try:
        if sys.platform == "win32":
            import msvcrt

            stream.seek(_FAR_BYTES)
            msvcrt.locking(stream.fileno(), msvcrt.LK_LOCK if wait else msvcrt.LK_NBLCK, 1)
        else:
            import fcntl

            fcntl.flock(stream, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
    except (BlockingIOError, PermissionError):
        return False
    except OSError:
        return None
    return True
