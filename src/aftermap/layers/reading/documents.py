"""Parsing TOML and JSON that was typed by hand. An error shows the line, and the slip that it seems to hold."""

import json
import re
import tomllib
from pathlib import Path
from typing import Any

from aftermap.core.errors import InputError
from aftermap.core.limits import JsonDepth, require, require_shallow_toml
from aftermap.layers.reading.formats import decode, read_bytes

_QUOTED = re.compile(r""""(?:[^"\\]|\\.)*"|'[^']*'""")
_WINDOWS_PATH = re.compile(r'"[^"]*(?<!\\)\\[^"\\][^"]*"|"[^"]*[^\\]\\"\s*$')
# What a line holds outside its quotes, the language that forbids it (or either), and the remedy.
_SLIPS = (
    (r"[“”„‟‘’‚«»″]", "", 'It has curly quotes; type straight ones (").'),
    (r"[\u00a0\u2000-\u200d\u202f\u3000\ufeff]", "", "It has a no-break or invisible space; type a plain one."),
    (r"[−–—]", "", "It has a dash or a typeset minus; type a plain - instead."),
    (r"^\s*```", "", "Remove the ``` lines around the text."),
    (r"^(<<<<<<<|=======|>>>>>>>)", "", "It is the mark of a merge conflict."),
    (r"^\s*(//|;|/\*)|\s//", "TOML", "A comment begins with #."),
    (r"//|/\*|#", "JSON", "JSON has no comments."),
    (r";", "", "It has a semicolon; items are separated by commas, and a line needs no mark at its end."),
    (r"\b(True|False|TRUE|FALSE|None)\b", "", "Write true and false in lower case, and leave out what has no value."),
    (r"[=:]\s*-?\d+,\d+", "", "Write a decimal point, and no mark between thousands."),
    (r"[=:]\s*\d{1,2}[./]\d{1,2}[./]\d{4}|[=:]\s*\d{4}/\d", "", "Write a date as 2021-07-15."),
    (r"=\s*\d{4}-\d\d\s*$", "TOML", 'A month goes in quotes, as in "2021-07".'),
    (r"^\s*[{}]\s*$", "TOML", "It looks like JSON, which this file's ending says it is not."),
    (r"^\s*(-\s+)?[\w'\"]+\s*:", "TOML", "Write key = value, with an equals sign."),
    (r"^\s*(\[\[?\w+\]\]?|\w+\s*=.*)$", "JSON", "It looks like TOML; give the file the ending .toml."),
    (r"''", "JSON", "JSON takes double quotes only."),
    (r",\s*[}\]]", "JSON", "Remove the comma after the last item."),
    (r"(?<!\")\"(?!\")", "", "A quotation mark is not closed."),
    (r"[=:]\s*(?!true|false|null)([^\W\d]|[$@./~])", "", "Text goes in straight quotes."),
)


def document_text(path: Path) -> tuple[str, bool]:
    """With plain line ends, and whether its encoding had to be guessed."""
    require("document_bytes", path.stat().st_size if path.is_file() else 0, path)
    text, guessed = decode(read_bytes(path))
    return text.replace("\r\n", "\n").replace("\r", "\n"), guessed


def parse_toml(text: str, path: Path) -> dict[str, Any]:
    require_shallow_toml(text, path)
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        line = re.search(r"at line (\d+)", str(error))
        number = int(line[1]) if line else text.rstrip().count("\n") + 1
        raise _invalid(path, "TOML", error, text, number) from error


def parse_json(text: str, path: Path) -> Any:
    JsonDepth(path).feed(text.encode())
    try:
        return json.loads(text, object_pairs_hook=_once)
    except json.JSONDecodeError as error:
        before = text[: error.pos].rstrip()
        if before.endswith(",") and text[error.pos : error.pos + 1] in ("}", "]"):
            line = before.count("\n") + 1
            raise InputError(
                f"{path}: is not valid JSON: remove the comma after the last item, in line {line}."
            ) from error
        raise _invalid(path, "JSON", error, text, error.lineno) from error
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: is not valid JSON: {error}") from error


def _invalid(path: Path, language: str, error: Exception, text: str, number: int) -> InputError:
    if not text.strip():
        return InputError(f"{path}: is empty.")
    line = text.split("\n")[number - 1].strip(" \t")[:2000]
    bare = _QUOTED.sub(lambda match: match[0][0] * 2, line)
    bare = bare.partition("#")[0] if language == "TOML" else bare
    remedies = [remedy for slip, where, remedy in _SLIPS if where in ("", language) and re.search(slip, bare)]
    if re.search("escape|hex value|Unescaped", str(error), re.IGNORECASE) or _WINDOWS_PATH.search(line):
        remedies.insert(0, "In double quotes a backslash begins an escape; write a Windows path with / instead.")
    if re.search("overwrite|twice", str(error)):
        remedies.insert(0, "A key or [heading] is given twice; items of a list each begin with [[double brackets]].")
    shown = "".join(sign if sign.isprintable() else " " for sign in line[:100])
    reads = f" Line {number} reads `{shown}`." if shown else ""
    return InputError(f"{path}: is not valid {language}: {error}.{reads} {next(iter(remedies), '')}".rstrip())


def _once(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    document = dict(pairs)
    if len(document) < len(pairs):
        keys = [key for key, _ in pairs]
        raise ValueError(f"the key '{next(key for key in keys if keys.count(key) > 1)}' appears twice")
    return document
