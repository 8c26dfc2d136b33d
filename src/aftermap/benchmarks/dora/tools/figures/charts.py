"""Charts, panels and the report page. matplotlib is loaded only when one is drawn."""

from typing import Any

from aftermap.benchmarks.dora.tools.figures.drawing import Drawn, figure_tool, picture_at
from aftermap.benchmarks.dora.tools.space import Space

_CHART = "chart_type statistics title"


@figure_tool("vis.pie_chart", _CHART)
def pie_chart(space: Space, data: dict[str, float], title: str = "Pie Chart") -> Drawn:
    """Draw {label: value} as shares of a whole."""
    from aftermap.reports.figures import charts

    return charts.pie_chart(_numbers(data), title), {"chart_type": "pie", "statistics": data, "title": title}


@figure_tool("vis.bar_chart", _CHART)
def bar_chart(space: Space, data: dict[str, float], title: str = "Bar Chart") -> Drawn:
    """Draw {label: value} as bars, in the order given."""
    from aftermap.reports.figures import charts

    return charts.bar_chart(_numbers(data), title), {"chart_type": "bar", "statistics": data, "title": title}


@figure_tool("vis.line_chart", _CHART)
def line_chart(space: Space, data: dict[str, float], title: str = "Line Chart") -> Drawn:
    """Draw {label: value} as a line through evenly spaced points, in the order given."""
    from aftermap.reports.figures import charts

    return charts.line_chart(_numbers(data), title), {"chart_type": "line", "statistics": data, "title": title}


@figure_tool("vis.before_after_panel", "title")
def before_after_panel(
    space: Space, pre_image_path: str, post_image_path: str, title: str = "Before / After Comparison"
) -> Drawn:
    """Set the images from before and after an event side by side."""
    from aftermap.reports.figures.pages import panels

    images = [("Before", picture_at(space, pre_image_path)), ("After", picture_at(space, post_image_path))]
    return panels(images, title, 2, (700, 700)), {"title": title}


@figure_tool("vis.temporal_panel", "labels title")
def temporal_panel(
    space: Space,
    image_paths: list[str],
    labels: list[str] | None = None,
    title: str = "Temporal Panel",
    columns: int = 2,
) -> Drawn:
    """Set a series of images in a grid, row by row. The labels default to t1, t2 and so on."""
    from aftermap.reports.figures.pages import panels

    numbered = [f"t{at + 1}" for at in range(len(image_paths))]
    labels = labels or numbered
    shown = [*map(str, labels), *numbered[len(labels) :]]
    images = [(label, picture_at(space, path)) for label, path in zip(shown, image_paths, strict=False)]
    return panels(images, title, columns, (420, 420)), {"labels": labels, "title": title}


@figure_tool("vis.report_page", "title components")
def report_page(
    space: Space,
    map_image_path: str | None,
    chart_image_path: str | None,
    summary_text: str = "",
    key_statistics: dict[str, Any] | None = None,
    title: str = "Disaster Situation Report",
) -> Drawn:
    """Lay out one page: a map, a chart, a summary and key statistics. Either image may be null."""
    from aftermap.reports.figures import pages

    map_image, chart = (picture_at(space, path) if path else None for path in (map_image_path, chart_image_path))
    picture = pages.report_page(title, map_image, chart, summary_text or "", key_statistics or {})
    parts = {"map": map_image, "chart": chart, "summary_text": summary_text, "key_statistics": key_statistics}
    return picture, {"title": title, "components": {name: bool(part) for name, part in parts.items()}}


def _numbers(data: dict[str, Any]) -> dict[str, float]:
    """Calls inside a loop are not coerced."""
    return {str(label): float(value) for label, value in data.items()}
