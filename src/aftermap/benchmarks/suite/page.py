"""A run's scores as one HTML file, which needs no script and no network."""

from collections.abc import Mapping, Sequence
from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING, Any

from aftermap.benchmarks.suite import tables
from aftermap.core.display import show
from aftermap.core.files import write_text

if TYPE_CHECKING:
    from aftermap.benchmarks.suite.scoring import Marked

_MISSES_SHOWN = 50
_LONGEST_CELL = 240


def write_page(path: Path, scores: Mapping[str, Any], marked: Sequence["Marked"]) -> None:
    import jinja2

    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
    template = environment.from_string(files(__package__).joinpath("page.html").read_text(encoding="utf-8"))
    missed = sorted((each for each in marked if each.verdict != "right"), key=lambda each: each.verdict != "wrong")
    rows = [_miss(each) for each in missed[:_MISSES_SHOWN]]
    misses = tables.Table(["Task", "Verdict", "Question", "Truth", "Reply"], rows)
    write_text(path, template.render(scores=scores, tables=tables, misses=misses, missed=len(missed)))


def _miss(each: "Marked") -> list[str]:
    truth = "; ".join(show(x.value, x.unit) for x in each.task.truth) or "a refusal"
    reply = "; ".join(show(value, unit) for value, unit in each.record.given) or each.record.text
    return [each.task.id, each.verdict, each.task.question, truth, reply[:_LONGEST_CELL]]
