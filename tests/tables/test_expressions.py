import math

import pytest

from aftermap.core.errors import InputError
from aftermap.core.units import Unit
from aftermap.tables.expressions import Amount, evaluate

NAMES = {
    "people": Amount(1000.0, Unit.parse("people")),
    "area": Amount(2.5, Unit.parse("km2")),
    "road": Amount(3.0, Unit.parse("km")),
    "unknown": Amount(math.nan, Unit.parse("km")),
}


@pytest.mark.parametrize(
    ("expression", "unit", "value", "result_unit"),
    [
        ("people * '15 L/person/day' * '1 week'", "L", 105_000, "L"),
        ("people * '15 L/people/day' * '7 days'", "m3", 105, "m3"),
        ("area", "ha", 250, "ha"),
        ("area + '50 ha'", None, 3, "km2"),
        ("'50 ha' / area", "%", 20, "%"),
        ("people / area", None, 400, "people/km2"),
        ("road / '30 km/h'", "min", 6, "min"),
        ("road * '500 m'", "km2", 1.5, "km2"),
        ("people * '10 %'", None, 100, "people"),
        ("ceil(people / '250 people/taps')", None, 4, "taps"),
        ("ceil(0.1 * 30)", None, 3, ""),
        ("max(road, '4000 m', 0)", None, 4, "km"),
        ("road > '2 mi'", None, 0, ""),
        ("road > 0 and area >= '250 ha'", None, 1, ""),
    ],
)
def test_units_are_carried(expression, unit, value, result_unit):
    result = evaluate(expression, NAMES, unit)
    assert (float(result.value), str(result.unit)) == (pytest.approx(value), result_unit)


@pytest.mark.parametrize("expression", ["unknown + road", "unknown > road", "road / 0", "max(unknown, road)"])
def test_the_unknown_stays_unknown(expression):
    assert math.isnan(evaluate(expression, NAMES).value)


@pytest.mark.parametrize(
    "expression", ["people + area", "road > 2", "print(1)", "road.real", "9 ** 9", "road +", "nobody", "(" * 400, ""]
)
def test_anything_else_is_refused(expression):
    with pytest.raises(InputError):
        evaluate(expression, NAMES)
