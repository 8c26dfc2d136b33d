"""The pictures that are saved beside an answer."""

from collections.abc import Iterator

from aftermap.api.summarising import backdrops
from aftermap.core.errors import NotApplicableError
from aftermap.layers.event import Event
from aftermap.layers.table import Features
from aftermap.layers.values import Record, Value
from aftermap.plans.executor import Run
from aftermap.plans.workspace import Imprint
from aftermap.reports.drawing import Drawing
from aftermap.spatial.footprint import Footprint

MAP_FILE = "map.png"
_MAPPED = ("exposure", "damage", "access", "road_network", "route", "compare_footprints")


def drawings_of(run: Run) -> dict[str, Drawing]:
    """By the id of their step."""
    return {name: value for name, value in run.values.items() if isinstance(value, Drawing)}


def picture_files(run: Run, event: Event, *, caption: str | None = None) -> tuple[dict[str, bytes], list[str]]:
    """Each drawing by its file's name, and warnings. With none and a `caption`, a map of the run if it has one."""
    files = {f"{name}.png": drawing.png.tobytes() for name, drawing in drawings_of(run).items()}
    if files or caption is None:
        return files, []
    try:
        drawing = map_of(run, event, caption)
    except Exception as error:  # The answer does not depend on its map, and must not be lost with it.
        return {}, [f"No map could be drawn: {error}"]
    return ({}, []) if drawing is None else ({MAP_FILE: drawing.png.tobytes()}, list(drawing.warnings))


def map_of(run: Run, event: Event, caption: str = "") -> Drawing | None:
    """What the first figure of the answer rests on. None without a footprint, a route or grades."""
    shown = list(_behind_headline(run))
    if not shown:
        return None
    from aftermap.reports.atlas import drawing_of

    frames = [part.frame for each in shown for part in _parts(each) if isinstance(part, Features | Footprint)]
    around = list(backdrops(event, frames, also=("roads",)).values())
    used = {layer.name: layer.credit for layer in run.evidence.inputs} | {x.name: x.credit for x in around}
    try:
        return drawing_of(shown, around, Imprint(event.name, event.synthetic, tuple(used.items())), subtitle=caption)
    except NotApplicableError:
        return None


def _parts(value: Value) -> list[Value]:
    return list(value.fields.values()) if isinstance(value, Record) else [value]


def _behind_headline(run: Run) -> Iterator[Value]:
    """Results are never drawn over another footprint than their own, such as one of another date."""
    headline = next(iter(run.evidence.answer.values()), None)
    steps = {step.id: step for step in run.evidence.steps if step.id in run.values}
    if headline is None or headline.evidence not in steps:
        return
    # For each step: the steps it rests on, and the nearest footprints among them.
    behind: dict[str, set[str]] = {}
    grounds: dict[str, set[str]] = {}
    for name, step in steps.items():
        inputs = {x[1:].split(".")[0].split("[")[0] for x in step.inputs if x.startswith("$")} & behind.keys()
        behind[name] = {name}.union(*(behind[each] for each in inputs))
        own = isinstance(run.values[name], Footprint) or step.tool == "compare_footprints"
        grounds[name] = {name} if own else set().union(*(grounds[each] for each in inputs))
    ground = {name for name in steps if name in grounds[headline.evidence]}
    if len(ground) > 1:
        # A figure from several footprints has no one map, unless they were compared.
        ground = {name for name in ground if steps[name].tool == "compare_footprints"}
    for name in reversed(steps):
        fitting = steps[name].tool in _MAPPED and grounds[name] <= ground and name in behind[headline.evidence]
        if name in ground or (fitting and (ground or steps[name].tool in ("damage", "route"))):
            yield run.values[name]
