"""The JSON Schema that a user asks an answer to meet."""

from collections.abc import Mapping
from typing import Any

from aftermap.core.errors import InputError
from aftermap.plans.evidence import Figure


def check_schema(schema: Mapping[str, Any], title: str) -> None:
    import jsonschema

    try:
        jsonschema.validators.validator_for(schema).check_schema(schema)
    except jsonschema.SchemaError as error:
        raise InputError(f"{title}: is not a JSON Schema: {error.message}") from error
    if schema.get("type", "object") != "object":
        raise InputError(f'{title}: an answer is an object of named fields, so the schema\'s type must be "object".')


def schema_problems(figures: Mapping[str, Figure], schema: Mapping[str, Any]) -> list[str]:
    return violations(shaped(figures, schema), schema)


def violations(answer: Any, schema: Mapping[str, Any]) -> list[str]:
    errors = _errors(answer, schema)[:5]
    return [f"{'.'.join(map(str, error.path)) or 'answer'}: {error.message[:200]}" for error in errors]


def shaped(figures: Mapping[str, Figure], schema: Mapping[str, Any] | None) -> dict[str, Any]:
    """The answer as the user gets it. People are counted in parts of cells, so they are rounded where the schema wants
    a whole number. Nothing else is: 0.4 km2 must not become 0."""
    values = {name: figure.value for name, figure in figures.items()}
    for error in _errors(nested(values), schema) if schema else ():
        name = ".".join(map(str, error.path))
        if name in figures and figures[name].unit == "people" and isinstance(error.instance, float):
            kinds = [each.validator_value for each in (error, *error.context) if each.validator == "type"]
            if any("integer" in kind for kind in kinds):
                values[name] = round(error.instance)
    return nested(values)


def _errors(document: Mapping[str, Any], schema: Mapping[str, Any]) -> list[Any]:
    import jsonschema
    from referencing import Registry
    from referencing.exceptions import Unresolvable

    # An empty registry, so that a `$ref` never reaches the network.
    validator = jsonschema.validators.validator_for(schema)(schema, registry=Registry())
    try:
        return list(validator.iter_errors(document))
    except Unresolvable as error:
        raise InputError(f"The answer's schema refers to {error.ref}, which is not in it.") from error


def dotted(fields: Mapping[str, Any]) -> dict[str, Any]:
    """The reverse of `nested`: a model shown a nested schema often answers in its shape."""
    flat: dict[str, Any] = {}
    for name, value in fields.items():
        is_group = isinstance(value, dict) and value
        flat |= {f"{name}.{key}": each for key, each in dotted(value).items()} if is_group else {name: value}
    return flat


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
