"""Each command's document, as text for a person."""

import json
import textwrap
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from aftermap.apps.cli.console import say
from aftermap.core.addresses import as_written
from aftermap.core.display import show, show_number
from aftermap.core.text import counted, listing

_MOST_ROWS = 25
_ZONE_COLUMNS = ("affected_area_km2", "people_exposed", "people_unobserved", "buildings_exposed", "people_cut_off")


def show_layers(document: dict[str, Any]) -> None:
    rows = []
    for layer in document["layers"]:
        content = counted(layer["count"], "cell" if layer["kind"] == "raster" else layer.get("geometry", "row"))
        if layer["kind"] == "model":
            content = f"takes {listing(layer['bands'], limit=4)}"
        if layer["kind"] == "raster":
            content += f", {show(layer['min'])} to {show(layer['max'], layer['unit'])}"
        rows.append([layer["name"], layer["role"] or "-", content, (layer["crs"] or "-")[:24], layer["date"] or "-"])
    show_table(["Layer", "Role", "Content", "CRS", "Date"], rows, numeric=False)
    for layer in document["layers"]:
        notes = [f"columns: {', '.join(layer['columns'])}"] if layer["columns"] else []
        notes += [f"legend: {', '.join(f'{k} = {v}' for k, v in layer['legend'].items())}"] if layer["legend"] else []
        notes += [f"{name}: {_counts(counts)}" for name, counts in layer.get("classes", {}).items() if counts]
        if notes := notes + layer["assumptions"]:
            say(f"\n{layer['name']}")
            for note in notes:
                say(f"  {note}")


def show_figures(document: dict[str, Any]) -> None:
    single = {name: f for name, f in document["figures"].items() if not _is_table(f["value"])}
    if single:
        show_table(
            ["Figure", "Value", "Step"],
            [[n, show(f["value"], f["unit"]), f["evidence"]] for n, f in single.items()],
            numeric=False,
        )
    for name, figure in document["figures"].items():
        if name not in single:
            say(f"\n{name}")
            _rows(figure["value"])
    reasons: dict[str, list[str]] = {}
    for name, reason in document.get("omitted", {}).items():
        reasons.setdefault(reason, []).append(name)
    if reasons:
        say("\nLeft out")
    for reason, names in reasons.items():
        say(f"  {listing(names, limit=2)}: {reason}")


def show_assessment(document: dict[str, Any], folder: Path) -> None:
    say(f"{document['event'] or 'Assessment'}\n")
    show_figures(document)
    if columns := [name for name in _ZONE_COLUMNS if any(name in zone["figures"] for zone in document["zones"])]:
        zones = sorted(document["zones"], key=lambda zone: -zone["figures"].get(columns[0], {}).get("value", 0))
        say()
        show_table(
            ["Zone", *columns],
            [[zone["name"], *(_zone_cell(zone, name) for name in columns)] for zone in zones][:_MOST_ROWS],
        )
        if len(zones) > _MOST_ROWS:
            say(f"... and {len(zones) - _MOST_ROWS} more in the report")
    if (since := document.get("since")) and since["figures"]:
        _show_changes(since["figures"])
    say(f"\nReport: {as_written(folder / 'report.html')}")


def _show_changes(changes: dict[str, Any]) -> None:
    def cells(change: dict[str, Any]) -> list[str]:
        unit, difference = change["now"]["unit"], change["difference"]
        told = "not comparable" if difference is None else f"{'+' if difference > 0 else ''}{show(difference, unit)}"
        return [show(change["earlier"]["value"], unit), show(change["now"]["value"], unit), told]

    if rows := [[name, *cells(change)] for name, change in changes.items() if change["difference"] != 0]:
        say()
        show_table(["Since the earlier run", "Earlier", "Now", "Change"], rows)
    else:
        say("\nNo figure has changed since the earlier run.")


def show_answer(document: dict[str, Any]) -> None:
    if document["reading"]:
        say(f"Read as: {document['reading']}")
    say(document["text"])
    for value in document["answer"].values():
        if _is_table(value):
            say()
            _rows(value)
    if usage := document["agent"].get("usage"):
        cost = "" if usage["cost_usd"] is None else f", {usage['cost_usd']:.4f} USD"
        tokens = f"{usage['input_tokens']:,} tokens in, {usage['output_tokens']:,} out"
        say(f"{document['agent']['model']}: {counted(usage['requests'], 'request')}, {tokens}{cost}", aside=True)


def show_verification(document: dict[str, Any]) -> None:
    for difference in document["differences"]:
        say(difference)
    say(f"Verified: {document['steps']} steps recomputed, with no difference." if document["ok"] else "Not verified.")


def show_mask(document: dict[str, Any]) -> None:
    show_figures(document)
    say(f"Mask: {document['mask']}")


def show_tools(document: dict[str, Any]) -> None:
    for tool in document["tools"]:
        _entry(f"{tool['name']}({', '.join(tool['input_schema']['properties'])})", tool["description"])
    if not document["settings"] and not document["workflows"]:
        return
    say("\nNamed defaults, for --set NAME=VALUE\n")
    for setting in document["settings"]:
        _entry(f"{setting['name']} = {json.dumps(setting['default'])}", f"{setting['description']} {setting['basis']}")
    say("\nWorkflows, for aftermap run NAME\n")
    for workflow in document["workflows"]:
        _entry(workflow["name"], workflow["description"])


def _entry(title: str, text: str) -> None:
    say(textwrap.fill(title, 100, subsequent_indent=" " * 8))
    say(textwrap.fill(text, 100, initial_indent=" " * 4, subsequent_indent=" " * 4))


def _zone_cell(zone: dict[str, Any], name: str) -> str:
    figures = zone["figures"]
    if name not in figures:
        return "-"
    unseen = (
        figures.get("observed_pct", {}).get("value") == 0 and "unobserved" not in name and not figures[name]["value"]
    )
    return "not observed" if unseen else show_number(figures[name]["value"], figures[name]["unit"])


def _counts(counts: dict[str, int]) -> str:
    return ", ".join(f"{name} {count:,}" for name, count in counts.items())


def _is_table(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and isinstance(value[0], dict)


def _rows(rows: list[dict[str, Any]]) -> None:
    show_table(
        list(rows[0]), [["-" if cell is None else show(cell) for cell in row.values()] for row in rows[:_MOST_ROWS]]
    )
    if len(rows) > _MOST_ROWS:
        say(f"... and {len(rows) - _MOST_ROWS:,} more; --json prints them all")


def show_table(headings: Sequence[str], rows: Sequence[Sequence[str]], *, numeric: bool = True) -> None:
    widths = [max(map(len, column)) for column in zip(headings, *rows, strict=True)]
    for row in (headings, ["-" * width for width in widths], *rows):
        cells = [
            cell.rjust(w) if numeric and n else cell.ljust(w)
            for n, (cell, w) in enumerate(zip(row, widths, strict=True))
        ]
        say("  ".join(cells).rstrip())
