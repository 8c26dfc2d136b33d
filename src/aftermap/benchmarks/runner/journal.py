"""Records as JSON lines. One that `append` has returned from survives a kill or a power cut."""

import json
import os
from pathlib import Path
from typing import Any

from aftermap.core.errors import InputError


def append(path: Path, record: dict[str, Any]) -> None:
    # In ASCII, since some readers also split lines at U+0085, U+2028 and U+2029.
    line = json.dumps(record).encode() + b"\n"
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        mend(path)
        with path.open("ab") as stream:
            stream.write(line)
            stream.flush()
            os.fsync(stream.fileno())
    except OSError as error:
        raise InputError(f"{path}: cannot be written: {error.strerror or error}") from error


def read(path: Path) -> list[dict[str, Any]]:
    """Empty if there is no file. A last line that was cut short is passed over; any other bad line is an error."""
    try:
        lines = path.read_bytes().split(b"\n")
    except FileNotFoundError:
        return []
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror or error}") from error
    records = []
    for number, line in enumerate(lines, start=1):
        if (record := _parsed(line)) is not None:
            records.append(record)
        elif line.strip() and number < len(lines):
            raise InputError(f"{path}: line {number} is not a JSON object. Mend or remove it.")
    return records


def mend(path: Path) -> None:
    """End the last line if it is whole, and remove it if it was cut short."""
    if not path.exists() or not path.stat().st_size:
        return
    with path.open("r+b") as stream:
        stream.seek(-1, os.SEEK_END)
        if stream.read(1) == b"\n":
            return
        stream.seek(0)
        last = stream.read().rpartition(b"\n")[2]
        if _parsed(last) is None:
            stream.truncate(stream.tell() - len(last))
        else:
            stream.write(b"\n")


def _parsed(line: bytes) -> dict[str, Any] | None:
    try:
        record = json.loads(line)
    except ValueError:
        return None
    return record if isinstance(record, dict) else None
