"""GeoDisaster's 18 tools, for one episode on one task."""

import logging
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from aftermap.benchmarks.dialect import Signature
from aftermap.benchmarks.geodisaster import checks, scenes
from aftermap.benchmarks.geodisaster.calls import Call
from aftermap.benchmarks.geodisaster.dispatch import PROCESSORS, handlers_of
from aftermap.benchmarks.geodisaster.handles import Card, Refusal
from aftermap.benchmarks.geodisaster.payloads import bounded, plain
from aftermap.benchmarks.geodisaster.records import Task
from aftermap.benchmarks.geodisaster.scope import DataRoot, ScopedFiles, entries_in, without_private
from aftermap.benchmarks.geodisaster.signatures import SIGNATURES, TOOLS
from aftermap.core.errors import AftermapError
from aftermap.core.files import write_json
from aftermap.core.text import listing, suggest

_log = logging.getLogger(__name__)
_CARD_FORMAT = 1


class GeoDisasterDialect:
    """Files are read under `root` and written under `folder`. With no task, the tools are listed but fail."""

    name = "geodisaster"

    def __init__(self, task: Task | None, root: Path, folder: Path, strict: bool = True) -> None:
        # The task as tools and prompts may see it.
        self.task = task and Task(**{**vars(task), "cards": _public_cards(task)})
        # Every handle, oldest first.
        self.cards = {
            handle: _input_card(handle, card) for handle, card in (self.task.cards if self.task else {}).items()
        }
        self._root, self._folder = DataRoot(root, strict), folder.expanduser().absolute()
        self._made: Counter[str] = Counter()

    @property
    def signatures(self) -> Mapping[str, Signature]:
        return SIGNATURES

    def failure_in(self, observation: Any) -> str | None:
        return str(observation["text"]) if observation["error_code"] else None

    def call(self, name: str, arguments: Mapping[str, Any]) -> dict[str, Any]:
        """The published reply. A failure is a reply too, with its `failure_category`, and adds no handle."""
        notes: dict[str, Any] = {}
        try:
            if name not in TOOLS:
                raise Refusal(f"there is no such tool. {suggest(name, TOOLS)}", "unknown_tool")
            if self.task is None:
                raise Refusal("no task is installed", "session_error")
            args = self._admitted(name, arguments, notes)
            return self._carry_out(self.task, name, args) | notes
        except Refusal as refusal:
            reason, category = str(refusal), refusal.category
        except AftermapError as error:
            reason, category = str(error), "worker_rejection"
        except Exception as error:
            # As published, a tool that trips over its input has refused it; only a fault around the tool is not.
            _log.debug("%s failed", name, exc_info=True)
            reason = f"{type(error).__name__}: {error}"
            category = "worker_error" if isinstance(error, ImportError | MemoryError) else "worker_rejection"
        return {"error_code": 1, "text": f"{name} failed: {reason}", "failure_category": category, **notes}

    def _admitted(self, name: str, arguments: Mapping[str, Any], notes: dict[str, Any]) -> dict[str, Any]:
        """The arguments that the tool gets. What is wrong with them, or was filled in, goes to `notes`."""
        if not isinstance(arguments, Mapping):
            raise Refusal("its arguments must be an object", "agent_invalid_args")
        args = plain(arguments)
        source = self.cards.get(str(args.get("input"))) if name == "ReadData" else None
        if source and not source.parents:
            given, args = args, checks.reconciled(args, source.fields)
            if filled := {key: value for key, value in args.items() if given.get(key) != value}:
                notes.update(original_tool_args=given, normalized_tool_args=args, argument_normalization=filled)
        if errors := checks.argument_errors(args, SIGNATURES[name].input_schema):
            notes["argument_errors"] = errors
            raise Refusal("; ".join(errors), "agent_invalid_args")
        if name != "ReadData" and not self._made["scene"]:
            raise Refusal("no input is open yet; call ReadData first", "session_error")
        return dict(args)

    def _carry_out(self, task: Task, name: str, args: Mapping[str, Any]) -> dict[str, Any]:
        if nulls := [key for key in SIGNATURES[name].input_schema["required"] if args[key] is None]:
            raise Refusal(f"a value is required for {listing(nulls)}", "missing_required_argument")
        if self._card(args["question"]).type != "question":
            raise Refusal(f"{args['question']} is not a question", "wrong_handle_type")
        named = (
            args["inputs"] if name == "PrepareScene" else {key: args[key] for key in ("input", "work") if key in args}
        )
        sources = {slot: self._card(each) for slot, each in named.items()}
        opened = [self._card(args["question"]), *sources.values()]
        handle = self._next(TOOLS[name].prefix)
        files = ScopedFiles(self._root, (entry for card in opened for entry in card.declared), self._folder, handle)
        if name == "ReadData":
            made = scenes.read_data(task.family, args, sources["input"], files, handle, self._next("quality"))
        elif name == "PrepareScene":
            made = scenes.prepare_scene(args, sources, handle)
        else:
            made = _analyse(name, Call(task, args, sources["work"], files, dict(self.cards)), handle)
        saved = self._keep(made)
        inputs = dict.fromkeys(each.handle for card in opened for each in card.lineage)
        return {
            "error_code": 0,
            "text": made.status,
            "status": made.status,
            "handle": handle,
            "canonical_handle": handle,
            "global_artifact_id": f"{task.id}:{handle}",
            "artifact_json_path": str(saved),
            "read_authorization": {"handles": list(inputs), "files_read": files.read},
            **plain(made.reply),
        }

    def _card(self, handle: Any) -> Card:
        if not isinstance(handle, str) or handle not in self.cards:
            raise Refusal(f"unknown handle {handle!r}; there are {listing(self.cards, limit=30)}", "wrong_handle_type")
        return self.cards[handle]

    def _next(self, prefix: str) -> str:
        return f"{prefix}_{self._made[prefix] + 1}"

    def _keep(self, made: scenes.Made) -> Path:
        card, path = made.card, self._folder / f"{made.card.handle}.json"
        stored = {
            "format": _CARD_FORMAT,
            "handle": card.handle,
            "type": card.type,
            **card.fields,
            "result": card.result,
        }
        try:
            write_json(path, plain(stored))
        except AftermapError as error:
            raise Refusal(str(error), "worker_error") from error
        for each in filter(None, (card, made.by_product)):
            self.cards[each.handle] = each
            self._made[each.handle.rpartition("_")[0]] += 1
        return path


def _analyse(name: str, call: Call, handle: str) -> scenes.Made:
    family = call.task.family
    handler = handlers_of(family).get(name)
    if handler is None:
        raise Refusal(f"it does not apply to {family} tasks")
    result = plain(handler.function(call))
    shared = {"source_work": call.work.handle, "processor": PROCESSORS[family]}
    fields = {"tool": name, "tool_args": call.args, **shared}
    card = Card(handle, TOOLS[name].card_type, fields, {"work": call.work}, result)
    return scenes.Made(card, {**shared, "result": bounded(result)})


def _public_cards(task: Task) -> dict[str, Any]:
    cards = {handle: card for handle, card in without_private(task.cards).items() if isinstance(card, dict)}
    return {"question_1": {"handle": "question_1", "type": "question", "description": "The question."}, **cards}


def _input_card(handle: str, card: Mapping[str, Any]) -> Card:
    return Card(handle, str(card.get("type") or ""), card, entries=tuple(entries_in(card.get("paths"))))
