"""Finding a workflow by name, or a user's plan by its path."""

import os
from pathlib import Path
from typing import Any

import platformdirs

from aftermap.core.errors import InputError
from aftermap.core.limits import require, require_shallow
from aftermap.core.text import suggest
from aftermap.plans.plan import Plan
from aftermap.plans.stored import parse_document, read_document

_SUFFIXES = (".toml", ".json")
# Steps that several workflows include, but that cannot run alone.
_PARTS = Path(__file__).parent / "parts"


def workflow_files() -> dict[str, Path]:
    """The user's own, in `AFTERMAP_WORKFLOWS` or their configuration folder, and the built-in ones, which win."""
    own = Path(os.environ.get("AFTERMAP_WORKFLOWS") or platformdirs.user_config_path("aftermap", False) / "workflows")
    folders = [folder for folder in (own, Path(__file__).parent) if folder.is_dir()]
    return {path.stem: path for folder in folders for path in sorted(folder.iterdir()) if path.suffix in _SUFFIXES}


def load_plan(name_or_path: str | Path) -> Plan:
    workflows = workflow_files()
    path = workflows.get(name_or_path, Path(name_or_path)) if isinstance(name_or_path, str) else name_or_path
    if not path.is_file():
        raise InputError(
            f"{name_or_path}: is neither a plan file nor a workflow. {suggest(str(name_or_path), workflows)}"
        )
    return plan_from({"name": path.stem} | read_document(path), str(path))


def plan_from(document: dict[str, Any], title: str) -> Plan:
    """A step written `{include = "NAME"}` is replaced by that workflow's steps, and its answer and parameters are
    added. Evidence therefore holds the whole plan, whatever becomes of the workflow."""
    require_shallow(document, title)
    plan = parse_document(Plan, _expanded(document, (title,), []), title)
    if not plan.steps or not plan.answer:
        raise InputError(f"{title}: needs at least one step, and one field in its answer.")
    return plan


def _expanded(document: dict[str, Any], within: tuple[str, ...], included: list[str]) -> dict[str, Any]:
    if not isinstance(document.get("steps"), list):
        return document
    require("include_depth", len(within) - 1, within[0], or_more=True)
    require("plan_steps", len(document["steps"]), within[-1])
    document, steps = dict(document), []
    for step in document["steps"]:
        if not (isinstance(step, dict) and "include" in step and set(step) <= {"include", "optional"}):
            steps.append(step)
            continue
        known = workflow_files() | {path.stem: path for path in sorted(_PARTS.glob("*.toml"))}
        if (path := known.get(name := str(step["include"]))) is None:
            raise InputError(f"{within[-1]}: there is no workflow '{name}' to include. {suggest(name, known)}")
        if str(path) in within:
            raise InputError(f"{path}: includes itself.")
        # Counted as steps, so that plans which include many empty ones end too.
        included.append(name)
        require("plan_steps", len(included), within[0], or_more=True)
        part = _expanded(read_document(path), (*within, str(path)), included)
        added_steps = part.get("steps", [])
        steps += [
            each | {"optional": True} if step.get("optional") and isinstance(each, dict) else each
            for each in added_steps
        ]
        require("plan_steps", len(steps), within[0], or_more=True)
        for key in ("answer", "parameters"):
            own, added = document.get(key, {}), part.get(key, {})
            if isinstance(own, dict) and isinstance(added, dict):
                document[key] = own | {name: value for name, value in added.items() if name not in own}
    return document | {"steps": steps}
