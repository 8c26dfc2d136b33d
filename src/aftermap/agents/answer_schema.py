"""The JSON Schema that a user asks an answer to meet."""

from collections.abc import Mapping
from typing import Any

from aftermap.core.errors import InputError


def check_schema(schema: Mapping[str, Any], title: str) -> None:
    import jsonschema

    try:
        jsonschema.validators.validator_for(schema).check_schema(schema)
    except jsonschema.SchemaError as error:
        raise InputError(f"{title}: is not a JSON Schema: {error.message}") from error
    if schema.get("type", "object") != "object":
        raise InputError(f'{title}: an answer is an object of named fields, so the schema\'s type must be "object".')


def schema_problems(answer: Mapping[str, Any], schema: Mapping[str, Any]) -> list[str]:
    import jsonschema
    from referencing import Registry
    from referencing.exceptions import Unresolvable

    # An empty registry, so that a `$ref` never reaches the network.
    validator = jsonschema.validators.validator_for(schema)(schema, registry=Registry())
    try:
        errors = list(validator.iter_errors(nested(answer)))[:5]
    except Unresolvable as error:
        raise InputError(f"The answer's schema refers to {error.ref}, which is not in it.") from error
    return [f"{'.'.join(map(str, error.path)) or 'answer'}: {error.message[:200]}" for error in errors]


def nested(answer: Mapping[str, Any]) -> dict[str, Any]:
    """A field named `evidence.area` is `area` within the object `evidence`."""
    document: dict[str, Any] = {}
    for name, value in answer.items():
        *path, last = name.split(".")
        place = document
        for key in path:
            if not isinstance(place.get(key), dict):
                place[key] = {}
            place = place[key]
        place[last] = value
    return document
