"""Reading the JSON and TOML documents that users keep, with errors that name the file and the field."""

import json
import tomllib
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from aftermap.core.errors import InputError
from aftermap.core.limits import JsonDepth, require, require_shallow_toml

Model = TypeVar("Model", bound=BaseModel)


def read_document(path: Path) -> dict[str, Any]:
    try:
        require("document_bytes", path.stat().st_size, path)
        raw = path.read_bytes()
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror or error}") from error
    try:
        text = raw.decode("utf-16" if raw[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig")
        if path.suffix.lower() == ".toml":
            require_shallow_toml(text, path)
        else:
            JsonDepth(path).feed(text.encode())
        document = tomllib.loads(text) if path.suffix.lower() == ".toml" else json.loads(text, object_pairs_hook=_once)
    except UnicodeDecodeError as error:
        raise InputError(f"{path}: is not UTF-8 text. Save it as UTF-8.") from error
    except (ValueError, RecursionError) as error:
        raise InputError(
            f"{path}: is not valid {'TOML' if path.suffix.lower() == '.toml' else 'JSON'}: {error}"
        ) from error
    if not isinstance(document, dict):
        raise InputError(f"{path}: must hold one object with named fields, not a {type(document).__name__}.")
    return document


def parse_document(model: type[Model], document: dict[str, Any], title: str) -> Model:
    """The model's default `format` is the newest this release can read."""
    newest, given = model.model_fields["format"].default, document.get("format")
    if isinstance(given, int) and given > newest:
        raise InputError(f"{title}: has format {given}, and this release reads up to {newest}. Upgrade Aftermap.")
    try:
        return model.model_validate(document)
    except ValidationError as error:
        raise InputError(f"{title}: {explain(error)}") from error


def explain(error: ValidationError) -> str:
    problems = []
    for each in error.errors()[:6]:
        place = ".".join(str(part) for part in each["loc"] if "[" not in str(part))
        message = "unknown field" if each["type"] == "extra_forbidden" else each["msg"].removeprefix("Value error, ")
        if each["type"] == "missing" and place == "answer":
            message = 'is missing. Name what to report, as in "answer": {"people": "$step.exposed"}'
        problems.append(f"{place}: {message}" if place else message)
    return "; ".join(dict.fromkeys(problems))


def _once(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    document = dict(pairs)
    if len(document) < len(pairs):
        keys = [key for key, _ in pairs]
        raise ValueError(f"the key '{next(key for key in keys if keys.count(key) > 1)}' appears twice")
    return document
