"""Finding a workflow by name, or a user's plan by its path."""

import os
from pathlib import Path

import platformdirs

from aftermap.core.errors import InputError
from aftermap.core.text import suggest
from aftermap.plans.plan import Plan
from aftermap.plans.stored import parse_document, read_document

_SUFFIXES = (".toml", ".json")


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
    plan = parse_document(Plan, read_document(path), str(path))
    return plan if plan.name else plan.model_copy(update={"name": path.stem})
