"""The event folder. Files wait in a hidden folder until all are there, and `event.toml` refuses to load meanwhile."""

import json
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from aftermap.core.errors import InputError
from aftermap.core.files import hash_file, hash_json, write_json, write_text
from aftermap.core.locks import lock
from aftermap.core.version import __version__
from aftermap.layers.stated import EVENT_FILE
from aftermap.sources.fetching.request import Part

RECORD_FILE, SCRATCH = "sources.json", ".fetching"
_FORMAT = 1
# Every release refuses an event file that lists a missing path, and prints that path.
_UNFINISHED = """# `aftermap fetch` has not finished with this folder.
format = 1

[[layers]]
path = "[FETCH IS UNFINISHED - run the same aftermap fetch command again]"
"""
Entry = dict[str, Any]


class Folder:
    """Creating one changes nothing on disk."""

    def __init__(self, path: Path) -> None:
        self.path, self.scratch = path, path / SCRATCH
        self._record = self._read_record()
        self._listed = {x["file"]: x for x in (*self._record.get("superseded", []), *self._record.get("layers", []))}
        if path.exists() and not path.is_dir():
            raise InputError(f"{path}: is a file. Name a new folder with -o.")
        if not self._record and not self.scratch.is_dir() and any(x.name[0] != "." for x in path.glob("*")):
            raise InputError(f"{path}: holds other files. Name a new folder with -o, and add yours afterwards.")
        if (event := path / EVENT_FILE).is_file() and event.read_bytes() != _UNFINISHED.encode():
            self._require_unchanged(event, self._record.get("event_sha256"))

    def require_area(self, area_hash: str) -> None:
        if self._record and self._record.get("area_sha256") != area_hash:
            raise InputError(f"{self.path}: holds the event of another area. Name a new folder with -o.")

    def held(self, part: Part) -> Entry | None:
        """The entry of a part that an earlier run fetched."""
        with suppress(OSError, ValueError):
            entry = json.loads(self._note(part).read_bytes())
            if self._is_intact(self.scratch / part.file, entry, part):
                return entry
        entry, file = self._listed.get(part.file), self.path / part.file
        if entry and self._is_intact(file, entry, part):
            return entry
        if file.exists():
            self._require_unchanged(file, entry and entry["sha256"])
        return None

    def others(self, roles: Sequence[str]) -> list[Entry]:
        """What an earlier fetch gave for roles other than these."""
        entries = self._record.get("layers", [])
        return [x for x in entries if x["stated"]["role"] not in roles and (self.path / x["file"]).is_file()]

    @contextmanager
    def filling(self) -> Iterator[None]:
        try:
            self.scratch.mkdir(parents=True, exist_ok=True)
            with (self.scratch / "lock").open("ab") as stream:
                if lock(stream) is False:
                    raise InputError(f"{self.path}: another fetch is writing to it.")
                if not (self.path / EVENT_FILE).exists():
                    write_text(self.path / EVENT_FILE, _UNFINISHED)
                yield
        except OSError as error:
            raise InputError(f"{self.path}: cannot be written: {error.strerror or error}") from error
        shutil.rmtree(self.scratch, ignore_errors=True)

    def fetch(self, part: Part) -> tuple[Entry | None, Sequence[str]]:
        """No entry where the source holds nothing."""
        written = part.write(file := self.scratch / part.file)
        if not written.exists:
            return None, written.warnings
        entry = {"file": part.file, "source": part.title, **part.terms._asdict(), "stated": dict(part.stated)}
        entry |= {"origin": dict(part.origin), **written.details, "warnings": list(written.warnings)}
        entry |= {"retrieved": datetime.now(UTC).isoformat(timespec="seconds"), "sha256": hash_file(file)}
        write_json(self._note(part), entry)
        return entry, written.warnings

    def finish(self, name: str, entries: Sequence[Entry], about: Mapping[str, Any]) -> None:
        """Files of an earlier fetch that others have replaced stay, and are ignored."""
        wanted = {entry["file"] for entry in entries}
        superseded = [x for file, x in self._listed.items() if file not in wanted and (self.path / file).exists()]
        write_text(self.path / EVENT_FILE, _UNFINISHED)
        event = self.scratch / EVENT_FILE
        write_text(event, _event_text(name, entries, [RECORD_FILE, *(entry["file"] for entry in superseded)]))
        record = {"format": _FORMAT, "aftermap": __version__, "name": name, **about, "event_sha256": hash_file(event)}
        write_json(self.path / RECORD_FILE, record | {"layers": list(entries), "superseded": superseded})
        for entry in entries:
            if (file := self.scratch / entry["file"]).exists() and hash_file(file) == entry["sha256"]:
                file.replace(self.path / entry["file"])
        event.replace(self.path / EVENT_FILE)

    def _note(self, part: Part) -> Path:
        return self.scratch / f"{part.file}.json"

    def _is_intact(self, file: Path, entry: Entry, part: Part) -> bool:
        same = hash_json([entry["origin"], entry["stated"]]) == hash_json([part.origin, part.stated])
        return same and file.is_file() and hash_file(file) == entry["sha256"]

    def _require_unchanged(self, file: Path, sha256: str | None) -> None:
        if hash_file(file) != sha256:
            raise InputError(f"{file}: is not as it was fetched, and would be replaced. Move it, or name a new folder.")

    def _read_record(self) -> dict[str, Any]:
        if not (file := self.path / RECORD_FILE).is_file():
            return {}
        try:
            record = json.loads(file.read_bytes())
            if record["format"] > _FORMAT:
                raise InputError(f"{file}: has format {record['format']}, from a later release. Upgrade Aftermap.")
            entries = [*record["layers"], *record["superseded"]]
            if all({"file", "origin", "stated", "sha256", "credit", "warnings"} <= x.keys() for x in entries):
                return record
        except (OSError, ValueError, KeyError, TypeError, AttributeError):
            pass
        raise InputError(f"{file}: is not a record that `aftermap fetch` wrote. Name a new folder with -o.")


def _event_text(name: str, entries: Sequence[Entry], ignored: Sequence[str]) -> str:
    layers = [{"path": x["file"], **x["stated"]} | ({"credit": x["credit"]} if x["credit"] else {}) for x in entries]
    layers += [{"path": file, "role": "ignore"} for file in ignored]
    return "\n[[layers]]\n".join(map(_toml_table, [{"format": 1, "name": name}, *layers]))


def _toml_table(table: Mapping[str, Any]) -> str:
    """JSON's text, numbers and lists are TOML's too, but for the character DEL."""
    lines = (f"{key} = {json.dumps(value, ensure_ascii=False)}\n" for key, value in table.items())
    return "".join(lines).replace("\x7f", "\\u007f")
