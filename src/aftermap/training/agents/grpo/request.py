"""What a GRPO run is asked to do, checked before any weights are loaded."""

import random
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from aftermap.benchmarks.geodisaster.release import MINIATURE_WARNING, find_release
from aftermap.core.errors import InputError
from aftermap.core.files import hash_file, hash_json
from aftermap.training.agents.folder import check_destination, read_record, roles_in
from aftermap.training.agents.grpo.rollouts import Question
from aftermap.training.agents.grpo.settings import GrpoSettings
from aftermap.training.agents.settings import FREE_TO_CHANGE, TEAM

# The rate is constant and the order fixed, so a finished run can be given more questions.
_FREE = {*FREE_TO_CHANGE, "questions", "threads", "save_every", "kl_limit", "kl_window"}


@dataclass(frozen=True)
class GrpoRequest:
    data: Path
    start: Path
    out: Path
    settings: GrpoSettings
    dry_run: bool = False
    restart: bool = False


@dataclass(frozen=True)
class Course:
    base_model: str
    prompts: str
    roles: list[str]
    # In the order of training.
    questions: list[Question]
    # What a resumed run may not change.
    recipe: dict[str, Any]
    warnings: list[str]


def course_of(request: GrpoRequest) -> Course:
    start, settings, record = request.start, request.settings, read_record(request.start)
    if request.out.resolve() == start.resolve():
        raise InputError(f"{start}: is the frozen reference, so it cannot also be written to. Choose another -o.")
    check_destination(request.out, restart=request.restart)
    roles, prompts = [role for role in roles_in(start) if role in TEAM], str(record.get("prompts", "full"))
    if "orc" not in roles:
        raise InputError(f"{start}: holds no adapter for orc. GRPO trains a team: run `aftermap train sft` first.")
    weights = [start / role / "adapter_model.safetensors" for role in roles]
    if missing := [path for path in weights if not path.is_file()]:
        raise InputError(f"{missing[0]}: is missing.")
    questions, warnings = _questions(request, prompts)
    if not questions:
        raise InputError(f"{request.data}: holds no tasks of the split 'train'.")
    questions.sort(key=lambda question: question.id)
    random.Random(settings.seed).shuffle(questions)
    for question in (chosen := questions[: settings.questions]):
        question.check()
    recipe = settings.model_dump(exclude=_FREE) | {
        "stage": "grpo",
        "tasks": hash_json([[question.id, question.text] for question in questions]),
        "starting adapters": hash_json([hash_file(path) for path in weights]),
    }
    return Course(record["base_model"], prompts, roles, chosen, recipe, warnings)


def _questions(request: GrpoRequest, prompts: str) -> tuple[list[Question], list[str]]:
    from aftermap.training.agents.grpo.release_questions import release_questions
    from aftermap.training.agents.grpo.suite_questions import suite_questions

    data = request.data
    if not data.is_dir():
        raise InputError(f"{data}: is not a folder. Give a suite's folder or a GeoDisaster release.")
    if not any((data / inner).is_dir() for inner in ("data/core", "data/data/core")):
        return [*suite_questions(data)], []
    if prompts == "terse":
        raise InputError(
            f"{request.start}: learnt our own team's prompts, and {data} is played by the published team. "
            "Give a suite, or adapters that were trained on the release."
        )
    release = find_release(data)
    return [*release_questions(release)], [MINIATURE_WARNING] * release.is_miniature
