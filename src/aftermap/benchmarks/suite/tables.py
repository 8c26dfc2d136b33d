"""A run's scores as tables of text, for the terminal and the page."""

from collections.abc import Mapping
from typing import Any, NamedTuple


class Table(NamedTuple):
    headings: list[str]
    rows: list[list[str]]


def percent(interval: Mapping[str, float | None], sign: str = "") -> str:
    estimate, low, high = (None if (x := interval[k]) is None else 100 * x for k in ("estimate", "low", "high"))
    return f"{estimate:{sign}.1f}" + ("" if low is None else f" ({low:{sign}.1f} to {high:{sign}.1f})")


def title_of(run: Mapping[str, Any]) -> str:
    return f"{run['agent']} with {run['model']}" if run["model"] else str(run["agent"])


def verdicts(heading: str, groups: Mapping[str, Any]) -> Table:
    rows = [
        [name, f"{x['tasks']:,}", percent(x["rates"]["right"]), percent(x["rates"]["wrong"])]
        + [f"{100 * x[other] / x['tasks']:.1f}" for other in ("refused", "failed")]
        for name, x in groups.items()
    ]
    return Table([heading.capitalize(), "Tasks", "Right %", "Wrong %", "Refused %", "Failed %"], rows)


def comparison(against: Mapping[str, Any]) -> Table:
    rows = [
        [name, f"{x['tasks']:,}", *(percent(x["difference"][each], "+") for each in ("right", "wrong"))]
        + [f"{x[only]:,}" for only in ("only_this_right", "only_other_right")]
        for name, x in [*against["by_split"].items(), ("all", against)]
    ]
    return Table(["Split", "Shared tasks", "Right, points", "Wrong, points", "Gained", "Lost"], rows)


def details(scores: Mapping[str, Any]) -> list[Table]:
    contracts, cost = scores["contracts"] or {}, scores["cost"]
    spent = [
        [name.replace("_", " "), f"{x:,.0f}", f"{cost['per_task'][name]:,.2f}"] for name, x in cost["total"].items()
    ]
    if cost["usd"]:
        spent.append(["US dollars", f"{cost['usd']:,.2f}", f"{cost['usd'] / scores['tasks']:.4f}"])
    tables = [
        Table(["Against the gold plan", "Mean"], [[name, f"{x:.3f}"] for name, x in scores["trajectory"].items()]),
        Table(["Contracts", "Rate"], [[name, f"{x:.3f}"] for name, x in contracts.get("rates", {}).items()]),
        Table(["Violation", "Times"], [[name, f"{x:,}"] for name, x in contracts.get("violations", {}).items()]),
        Table(["Cause of failure", "Tasks"], [[name, f"{x:,}"] for name, x in scores["failures"].items()]),
        Table(["Cost", "In all", "A task"], spent),
    ]
    return [table for table in tables if table.rows]
