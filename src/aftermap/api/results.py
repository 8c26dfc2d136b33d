"""What the public functions return."""

import copy
import html
from collections.abc import Iterable, Mapping
from typing import Any

from aftermap.core.display import show
from aftermap.core.errors import InputError
from aftermap.core.text import suggest
from aftermap.layers.table import Features, Table
from aftermap.layers.values import Record, Value
from aftermap.plans.evidence import Figure
from aftermap.plans.executor import Run


class Result:
    """The figures of a run. `to_dict()` is what the command prints with `--json`."""

    def __init__(self, document: dict[str, Any], run: Run | None) -> None:
        self._document, self._run = document, run

    @property
    def figures(self) -> dict[str, Figure]:
        """Each has a `value`, a `unit`, and in `evidence` the id of the step that computed it."""
        return {name: Figure(**figure) for name, figure in self._document["figures"].items()}

    @property
    def assumptions(self) -> list[str]:
        return list(self._document["assumptions"])

    @property
    def warnings(self) -> list[str]:
        return list(self._document["warnings"])

    def to_dict(self) -> dict[str, Any]:
        return copy.deepcopy(self._document)

    def table(self, name: str) -> Any:
        """The result of a step, such as "roads.rows", as a DataFrame, or a GeoDataFrame if it has geometry."""
        tables = dict(_tables(self._run.values if self._run else {}))
        if name not in tables:
            raise InputError(f"No step gave a table '{name}'. {suggest(name, tables)}")
        table = tables[name]
        return table.to_geodataframe() if isinstance(table, Features) else table.rows.copy()

    def __repr__(self) -> str:
        figures = ", ".join(f"{name}={show(f.value, f.unit)}" for name, f in self.figures.items())
        return f"{type(self).__name__}({figures})"

    def _repr_html_(self) -> str:
        rows = "".join(
            "<tr>"
            + "".join(f"<td>{html.escape(cell)}</td>" for cell in (name, show(f.value, f.unit), f.evidence))
            + "</tr>"
            for name, f in self.figures.items()
        )
        table = f"<table><tr><th>Figure</th><th>Value</th><th>Step</th></tr>{rows}</table>" if rows else ""
        return table + _details("Warnings", self.warnings) + _details("Assumptions", self.assumptions)


class Assessment(Result):
    @property
    def zones(self) -> list[dict[str, Any]]:
        """Each has `name`, `code` and `figures`, as in summary.json."""
        return copy.deepcopy(self._document["zones"])


class Answer(Result):
    @property
    def status(self) -> str:
        """`answered`, `refused` or `failed`."""
        return self._document["status"]

    @property
    def reading(self) -> str:
        return self._document["reading"]

    @property
    def value(self) -> Any:
        return self._document["value"]

    @property
    def unit(self) -> str | None:
        return self._document["unit"]

    @property
    def text(self) -> str:
        return self._document["text"]

    def __repr__(self) -> str:
        return f"Answer({self.status}: {self.text!r})"

    def _repr_html_(self) -> str:
        head = f"<p><b>{html.escape(self.text)}</b></p><p>Read as: {html.escape(self.reading)}</p>"
        return head + super()._repr_html_()


def _tables(values: Mapping[str, Value], prefix: str = "") -> Iterable[tuple[str, Table]]:
    for name, value in values.items():
        if isinstance(value, Record):
            yield from _tables(value.fields, f"{prefix}{name}.")
        elif isinstance(value, Table):
            yield prefix + name, value


def _details(title: str, notes: list[str]) -> str:
    items = "".join(f"<li>{html.escape(note)}</li>" for note in notes)
    return f"<details><summary>{title} ({len(notes)})</summary><ul>{items}</ul></details>" if notes else ""
