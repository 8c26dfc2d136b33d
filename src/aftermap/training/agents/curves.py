"""A run's history as curves.jsonl and curves.png."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from aftermap.core.files import atomic_path, write_text

Point = Mapping[str, Any]
_SMOOTH_FROM = 40


def write_curves(
    out: Path, history: Sequence[Point], panels: Mapping[str, str], *, x: str = "step", series: str | None = None
) -> None:
    """`panels` gives a title for each key that is drawn. Points that differ in the key `series` get their own line."""
    from matplotlib.figure import Figure

    write_text(out / "curves.jsonl", "".join(json.dumps({"format": 1, **point}) + "\n" for point in history))
    figure = Figure(figsize=(4.5 * len(panels), 3.5), layout="constrained")
    names = list(dict.fromkeys(point.get(series or "") for point in history))
    for axes, (key, title) in zip(figure.subplots(1, len(panels), squeeze=False)[0], panels.items(), strict=True):
        for number, name in enumerate(names):
            points = [point for point in history if point.get(series or "") == name and point.get(key) is not None]
            if points:
                _draw(axes, [point[x] for point in points], [point[key] for point in points], name, f"C{number}")
        axes.set(title=title, xlabel=x)
        axes.locator_params(axis="x", nbins=5)
        axes.grid(alpha=0.3)
        if series and axes.lines:
            axes.legend(frameon=False)
    with atomic_path(out / "curves.png") as partial:
        figure.savefig(partial, dpi=110)


def _draw(axes: Any, xs: list[float], ys: list[float], name: str | None, colour: str) -> None:
    if len(ys) < _SMOOTH_FROM:
        axes.plot(xs, ys, marker=".", color=colour, label=name)
        return
    windows = [ys[max(0, n - len(ys) // 20) : n + 1] for n in range(len(ys))]
    axes.plot(xs, ys, color=colour, alpha=0.2)
    axes.plot(xs, [sum(window) / len(window) for window in windows], color=colour, label=name)
