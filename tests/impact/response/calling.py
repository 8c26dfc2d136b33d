"""Calling a tool as a plan does, and holding it to the card it foresees."""

from aftermap.layers.values import Value
from tests.impact.roads import WORKSPACE


def described(card):
    return card.kind, card.unit, card.measure, dict(card.columns), {n: described(f) for n, f in card.fields.items()}


def cards(value):
    if isinstance(value, dict):
        return {name: cards(each) for name, each in value.items()}
    return value.card() if isinstance(value, Value) else value


def call(tool, **given):
    arguments = {name: parameter.default for name, parameter in tool.parameters.items()} | given
    foreseen = tool.foresee(**cards(arguments))
    result = tool.call(arguments, WORKSPACE)
    assert described(foreseen) == described(result.card())
    return result


def column(record, name, table="rows"):
    return record.fields[table].rows[name].tolist()
