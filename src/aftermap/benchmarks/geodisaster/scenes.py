"""ReadData and PrepareScene, which are the same in every family."""

import json
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from fnmatch import fnmatch
from pathlib import PurePosixPath
from typing import Any

from aftermap.benchmarks.geodisaster.dispatch import family_module
from aftermap.benchmarks.geodisaster.handles import Card, Entry, Refusal
from aftermap.benchmarks.geodisaster.scope import ScopedFiles
from aftermap.benchmarks.geodisaster.signatures import BROAD_MODE_OF, MODES

_PREVIEWS, _PREVIEW_KEYS = 5, 20


@dataclass(frozen=True)
class Made:
    """What a tool gives: the new handle's card, and its own part of the reply."""

    card: Card
    reply: Mapping[str, Any]
    status: str = "OK"
    by_product: Card | None = None


def read_data(
    family: str, args: Mapping[str, Any], source: Card, files: ScopedFiles, handle: str, quality_handle: str
) -> Made:
    if source.parents:
        raise Refusal(f"{source.handle} is not one of the task's inputs", "wrong_handle_type")
    for key, value in (args.get("options") or {}).items():
        if key not in ("role", "time") and (key, value) != ("sources", "all"):
            raise Refusal(f'unsupported option {key}={value!r}; give role, time or sources="all"', "invalid_enum")
    summary = _path_summary(source.declared, files)
    report = _quality_report(family, source, files)
    reply = {
        "source_input": source.handle,
        "source_type": source.type,
        "role": args.get("role"),
        "path_summary": summary,
        "generated_quality_report": report,
        "generated_quality_report_handle": quality_handle if report else None,
    }
    parents = {"input": source}
    quality = Card(quality_handle, "generated_quality_report", {"report": report}, parents) if report else None
    scene = Card(handle, "scene", {**reply, "time": args.get("time"), "options": args.get("options") or {}}, parents)
    return Made(scene, reply, "MISSING_REQUIRED_PATHS" if summary["missing_required_paths"] else "OK", quality)


def _quality_report(family: str, source: Card, files: ScopedFiles) -> Any:
    masks = (entry for entry in source.entries if fnmatch(PurePosixPath(entry.path).name, "loss_year_*.tif"))
    if family == "deforestation" and source.type == "forest_mask" and any(map(files.exists, masks)):
        return family_module(family).quality_report(source, files)
    return None


def _path_summary(entries: list[Entry], files: ScopedFiles) -> dict[str, Any]:
    present = {entry.path: path for entry in entries if (path := files.place(entry)) and path.exists()}
    missing = [entry.path for entry in entries if entry.path not in present and not entry.fields.get("optional")]
    sizes = {name: path.stat().st_size for name, path in present.items() if path.is_file()}
    documents = [name for name in sizes if name.lower().endswith(".json")][:_PREVIEWS]
    return {
        "path_count": len(entries),
        "missing_required_path_count": len(missing),
        "missing_required_paths": missing,
        "suffix_counts": dict(Counter(PurePosixPath(name).suffix.lower() for name in sizes)),
        "byte_total": sum(sizes.values()),
        "json_preview": {name: _preview(name, files) for name in documents},
    }


def _preview(name: str, files: ScopedFiles) -> dict[str, Any]:
    try:
        document = json.loads(files.open(name).read_bytes())
    except (Refusal, OSError, ValueError, RecursionError):
        return {"error": "cannot be read as JSON"}
    if isinstance(document, dict):
        return {"keys": list(document)[:_PREVIEW_KEYS]}
    return {"items": len(document) if isinstance(document, list) else 1}


def prepare_scene(args: Mapping[str, Any], scenes: Mapping[str, Card], handle: str) -> Made:
    """`scenes` are by slot. Only the grouping is recorded: nothing is read or aligned."""
    broad, checks = BROAD_MODE_OF[args["mode"]], args.get("checks") or {}
    mode = MODES[broad]
    if not scenes:
        raise Refusal("inputs is empty; it maps slots to scene handles", "missing_required_argument")
    for slot, scene in scenes.items():
        if scene.type != "scene":
            raise Refusal(f"{scene.handle} is not a scene; open it with ReadData first", "wrong_handle_type")
        if slot not in mode.slots:
            raise Refusal(f"unsupported slot {slot!r}; {args['mode']} takes {', '.join(mode.slots)}", "invalid_enum")
    if lacking := [slot for slot in mode.needed if slot not in scenes]:
        raise Refusal(f"{args['mode']} needs a scene in {' and '.join(lacking)}", "missing_dependency")
    if broad == "sar_flood" and checks not in ({}, {"grid": "4x4"}):
        raise Refusal('unsupported checks; a flood scene takes only {"grid": "4x4"}', "invalid_enum")

    def by_slot(key: str) -> dict[str, Any]:
        return {slot: scene.fields[key] for slot, scene in scenes.items()}

    missing = {slot: summary["missing_required_paths"] for slot, summary in by_slot("path_summary").items()}
    ready = not any(missing.values())
    core = [slot for slot in scenes if slot in (mode.needed or mode.slots)]
    reply = {
        "mode": broad,
        "requested_mode": args["mode"],
        "inputs": {slot: scene.handle for slot, scene in scenes.items()},
        "allowed_slots": list(mode.slots),
        "core_slots": core,
        "extra_slots": [slot for slot in scenes if slot not in core],
        "input_types": by_slot("source_type"),
        "input_sources": by_slot("source_input"),
        "input_roles": by_slot("role"),
        "input_path_status": {slot: "MISSING_REQUIRED_PATHS" if paths else "OK" for slot, paths in missing.items()},
        "generated_quality_report_handles": list(filter(None, by_slot("generated_quality_report_handle").values())),
        "ready": ready,
    }
    card = Card(handle, "work", {**reply, "checks": checks}, dict(scenes))
    return Made(card, reply, "OK" if ready else "INPUT_PATH_WARNING")
