"""Reading the JSON and TOML documents that users keep, with errors that name the file and the field."""

from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from aftermap.core.errors import InputError
from aftermap.layers.reading.documents import document_text, parse_json, parse_toml
from aftermap.plans.references import NAME

Model = TypeVar("Model", bound=BaseModel)


def read_document(path: Path) -> dict[str, Any]:
    text, guessed = document_text(path)
    if guessed:
        line = next(number for number, each in enumerate(text.split("\n"), start=1) if not each.isascii())
        raise InputError(f"{path}: is not UTF-8 text, as line {line} shows. Save it as UTF-8.")
    document = parse_toml(text, path) if path.suffix.lower() == ".toml" else parse_json(text, path)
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
        if each["type"] == "extra_forbidden" and (name := str(each["loc"][-1])) != name.strip().lower():
            message += "; write it in lower case, without spaces"
        if each["type"] == "string_pattern_mismatch" and NAME in each["msg"]:
            message = f"{each['input']!r} is not a name; use letters, digits and _, without spaces"
        if each["type"] == "literal_error" and place == "format" and isinstance(each["input"], str):
            message = "must be a number, without quotes"
        if each["type"] == "missing" and place == "answer":
            message = 'is missing. Name what to report, as in "answer": {"people": "$step.exposed"}'
        problems.append(f"{place}: {message}" if place else message)
    return "; ".join(dict.fromkeys(problems))
