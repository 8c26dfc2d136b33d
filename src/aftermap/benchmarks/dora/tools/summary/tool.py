"""One call to a language model, and what is returned when there is no usable reply."""

import io
import json
import re
from contextlib import suppress
from importlib.resources import files
from itertools import islice
from pathlib import Path
from string import Template
from typing import Any

from aftermap.agents.briefing import defused
from aftermap.benchmarks.dora.tools.declaring import Result, dora_tool
from aftermap.benchmarks.dora.tools.raster_files import read_header
from aftermap.benchmarks.dora.tools.space import Space
from aftermap.benchmarks.dora.tools.summary.backend import model_from_environment
from aftermap.benchmarks.dora.tools.summary.digests import digest_statistics, digest_steps
from aftermap.core.errors import InputError
from aftermap.llm.model import Message, ProviderError
from aftermap.reports.figures.images import read_picture

_LONGEST_SIDE, _REPLY_TOKENS = 1568, 8192
# The first whose words the question holds.
_PURPOSES = (
    ("recommend|recovery|restore|restoration|repair|rebuild|reconstruction", "Give advice on recovery, by priority."),
    ("report|briefing|summary|situation|overview|board", "Give a briefing on the situation."),
    ("", "Answer the question directly."),
)
# Guessed from the words of a file's name.
_ROLES = (
    ("mask|overlay|map|heatmap|chart|panel|page", "a result of the analysis"),
    ("pre|before", "before the event"),
    ("post|after", "after the event"),
    ("", "not known"),
)
# A reply cannot pass itself off as a failure, or as another tool's result.
_OURS = ("tool", "status", "error", "raw_response")


@dora_tool(
    "model.summarize",
    "model",
    "summary image_observations key_findings statistics recommendations confidence model image_input_count "
    "status error raw_response",
)
def summarize(
    space: Space,
    task_question: str,
    trajectory: list[dict[str, Any]],
    image_paths: list[str] | None = None,
    final_answer_template: dict[str, Any] | None = None,
    model: str = "gemini-3-flash-preview",
) -> Result:
    """Have a language model write a summary, findings and recommendations from the steps so far, each
    {call, args, obs}, and from any pictures. The model that the user configured is used, whatever `model` says."""
    paths = [read_header(space, path).path for path in image_paths or []]
    steps = digest_steps(trajectory)
    statistics = digest_statistics(steps)
    try:
        writer = (space.summarizer or model_from_environment)()
    except InputError as error:
        return _unwritten(statistics, str(error), {"model": None, "image_input_count": 0}, "stub")
    paths = paths if writer.vision else []
    about = {"model": writer.name, "image_input_count": len(paths)}
    text = _prompt(task_question, final_answer_template, paths, steps, statistics)
    message = Message(role="user", text=text, images=tuple(map(_png, paths)))
    try:
        reply = writer.complete([message], max_tokens=min(_REPLY_TOKENS, writer.context_tokens // 4)).message.text
    except ProviderError as error:
        return _unwritten(statistics, str(error), about, "error")
    if (written := _object_in(reply)) is None:
        return _unwritten(statistics, "The model's reply is not a JSON object.", about, "parsed") | {
            "raw_response": reply
        }
    given = {key: value for key, value in written.items() if key not in _OURS and value is not None}
    return _defaults(statistics, "The model wrote no summary.", "medium") | given | about


def _prompt(question: str, template: Any, paths: list[Path], steps: Any, statistics: Any) -> str:
    pictures = [{"file": path.name, "role": _role(path)} for path in paths]
    data = {"question": question, "template": template, "pictures": pictures, "steps": steps, "statistics": statistics}
    return Template((files(__package__) / "prompt.md").read_text(encoding="utf-8")).substitute(
        {key: defused(json.dumps(value, ensure_ascii=False)) for key, value in data.items()},
        purpose=next(purpose for words, purpose in _PURPOSES if re.search(words, question.lower())),
    )


def _role(path: Path) -> str:
    name = path.stem.lower()
    return next(role for words, role in _ROLES if not words or re.search(f"(?<![a-z])({words})(?![a-z])", name))


def _png(path: Path) -> bytes:
    picture, stream = read_picture(path), io.BytesIO()
    picture.thumbnail((_LONGEST_SIDE, _LONGEST_SIDE))
    picture.save(stream, "PNG")
    return stream.getvalue()


def _object_in(reply: str) -> dict[str, Any] | None:
    """Models often put a fence or a sentence around it."""
    with suppress(ValueError, RecursionError):
        found: dict[str, Any] = json.JSONDecoder().raw_decode(reply, reply.index("{"))[0]
        return found
    return None


def _defaults(statistics: dict[str, Any], reason: str, confidence: str) -> Result:
    recorded = "; ".join(f"{key} = {value}" for key, value in islice(statistics.items(), 4))
    return {
        "summary": f"{reason} Recorded: {recorded}." if recorded else reason,
        "image_observations": [],
        "key_findings": [],
        "statistics": statistics,
        "recommendations": [],
        "confidence": confidence,
    }


def _unwritten(statistics: dict[str, Any], reason: str, about: Result, status: str) -> Result:
    result = _defaults(statistics, f"No summary was written. {reason}", "low")
    error = {} if status == "parsed" else {"error": reason}
    return {**result, "key_findings": [result["summary"]], **about, "status": status, **error}
