"""Arithmetic that carries units. An expression is parsed and walked; it is never run as code."""

import ast
import operator
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import reduce
from typing import Any

import numpy as np

from aftermap.core.errors import InputError
from aftermap.core.limits import how_to_raise, limit
from aftermap.core.text import suggest
from aftermap.core.units import Unit, split_amount

_ALIKE: dict[type, Callable[[Any, Any], Any]] = {ast.Add: operator.add, ast.Sub: operator.sub}
_COMPARISONS: dict[type, Callable[[Any, Any], Any]] = {
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
}
_EXTREMES = {"min": np.minimum, "max": np.maximum}
_ROUNDINGS: dict[str, Callable[[Any], Any]] = {"ceil": np.ceil, "floor": np.floor, "abs": np.abs}


@dataclass(frozen=True)
class Amount:
    """One float or an array of them. NaN is unknown; a truth value is 0 or 1."""

    value: Any
    unit: Unit = field(default_factory=Unit)
    truth: bool = False

    def to(self, unit: Unit) -> "Amount":
        return Amount(self.value * self.unit.factor_to(unit), unit)


def evaluate(expression: str, names: Mapping[str, Amount], unit: str | None = None) -> Amount:
    """Raises InputError for anything but arithmetic on `names`, and for units that do not fit."""
    if len(expression) > (longest := limit("expression_length")):
        raise InputError(
            f"the expression is longer than {longest} characters. Split it into steps. "
            + how_to_raise("expression_length")
        )
    try:
        with np.errstate(all="ignore"):
            result = _walk(ast.parse(expression.strip(), mode="eval").body, names)
    except (SyntaxError, ValueError, RecursionError, OverflowError, MemoryError) as error:
        raise InputError(f"'{expression}' is not an expression: {error}") from error
    return result if unit is None or result.truth else result.to(Unit.parse(unit))


def _walk(node: ast.expr, names: Mapping[str, Amount]) -> Amount:
    match node:
        case ast.Name(id=name):
            if name not in names:
                raise InputError(f"the expression uses '{name}', which is not given. {suggest(name, names)}")
            return names[name]
        case ast.Constant(value=int() | float() as number):
            return Amount(np.float64(number))
        case ast.Constant(value=str() as text) if amount := split_amount(text):
            return Amount(np.float64(amount[0]), Unit.parse(amount[1]))
        case ast.UnaryOp(op=ast.USub(), operand=operand):
            inner = _walk(operand, names)
            return Amount(-inner.value, inner.unit)
        case ast.BinOp(left=left, op=ast.Mult() | ast.Div() as op, right=right):
            a, b = _walk(left, names), _walk(right, names)
            divide = isinstance(op, ast.Div)
            value = a.value / np.where(b.value == 0, np.nan, b.value) if divide else a.value * b.value
            unit = a.unit.times(b.unit, -1 if divide else 1)
            return Amount(value, unit).to(unit.simplified())
        case ast.BinOp(left=left, op=op, right=right) if type(op) in _ALIKE:
            a, b = _alike([left, right], names)
            return Amount(_ALIKE[type(op)](a.value, b.value), a.unit)
        case ast.Compare(left=left, ops=[op], comparators=[right]) if type(op) in _COMPARISONS:
            a, b = _alike([left, right], names)
            return _truth(_COMPARISONS[type(op)](a.value, b.value), a.value + b.value)
        case ast.BoolOp(op=op, values=operands):
            values = [_walk(operand, names).value for operand in operands]
            combine = np.logical_and if isinstance(op, ast.And) else np.logical_or
            return _truth(reduce(combine, values), sum(values))
        case ast.Call(func=ast.Name(id=name), args=[_, _, *_] as operands, keywords=[]) if name in _EXTREMES:
            amounts = _alike(operands, names)
            return Amount(reduce(_EXTREMES[name], [amount.value for amount in amounts]), amounts[0].unit)
        case ast.Call(func=ast.Name(id=name), args=[operand], keywords=[]) if name in _ROUNDINGS:
            inner = _walk(operand, names)
            # So that 3.0000000001 trucks are not rounded up to 4.
            return Amount(_ROUNDINGS[name](inner.value if name == "abs" else np.round(inner.value, 9)), inner.unit)
    raise InputError(
        f"'{ast.unparse(node)}' is not allowed. Use names, numbers, quoted amounts such as '15 L/people/day', "
        "+ - * /, one comparison, and, or, min, max, abs, ceil and floor."
    )


def _alike(nodes: list[ast.expr], names: Mapping[str, Amount]) -> list[Amount]:
    """All in the unit of the first. A bare 0 is the same in any unit."""
    amounts = [None if isinstance(n, ast.Constant) and n.value == 0 else _walk(n, names) for n in nodes]
    unit = next((amount.unit for amount in amounts if amount), Unit())
    return [amount.to(unit) if amount else Amount(np.float64(0), unit) for amount in amounts]


def _truth(holds: Any, operands: Any) -> Amount:
    return Amount(np.where(np.isnan(operands), np.nan, holds), truth=True)
