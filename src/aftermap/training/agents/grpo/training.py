"""The loop: play, reward, update, save. Importing this loads torch."""

import time
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory
from typing import Any

from aftermap.api.context import runner
from aftermap.core.text import counted
from aftermap.training.agents.backbone import Backbone
from aftermap.training.agents.curves import write_curves
from aftermap.training.agents.folder import CHECKPOINT_FILE, save_adapter, tidy, write_record
from aftermap.training.agents.grpo.advantages import advantages_of
from aftermap.training.agents.grpo.passages import passages_of
from aftermap.training.agents.grpo.policy import Policy
from aftermap.training.agents.grpo.request import Course, GrpoRequest, course_of
from aftermap.training.agents.grpo.rewards import rewards_of
from aftermap.training.agents.grpo.rollouts import Rollout
from aftermap.training.agents.grpo.updating import Learner
from aftermap.training.checkpoints import Checkpoint

History = list[dict[str, Any]]
_VERDICTS = ("right", "wrong", "refused", "failed")
_PANELS = {
    "reward": "Mean reward of a turn",
    "right": "Right answers",
    "no_signal": "Groups with no signal",
    "kl": "KL",
}


def train_grpo(request: GrpoRequest) -> dict[str, Any]:
    began, settings, course = time.monotonic(), request.settings, course_of(request)
    checkpoint = Checkpoint(request.out / CHECKPOINT_FILE, course.recipe)
    saved = None if request.restart else checkpoint.read()
    history: History = saved["history"] if saved else []
    if request.dry_run:
        return _summary(request, course, history, "checked")
    backbone = Backbone(
        course.base_model, device=settings.device, gradient_checkpointing=settings.gradient_checkpointing
    )
    learner = Learner(backbone, request.start, course.roles, settings)
    policy = Policy(backbone, settings, terse=course.prompts == "terse")
    if saved:
        learner.restore(saved)
    tidy(request.out, restart=request.restart)

    def save(status: str) -> dict[str, Any]:
        checkpoint.write(learner.state() | {"history": history})
        for role in course.roles:
            save_adapter(request.out, role, backbone.config(role), backbone.weights(role))
        summary = _summary(request, course, history, status)
        write_record(request.out, **{key: x for key, x in summary.items() if key not in ("model", "warnings")})
        write_curves(request.out, history, _PANELS, x="update")
        return summary

    progress = runner().progress or (lambda *_: None)
    with TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        while (done := _done(history)) < len(course.questions):
            if _has_drifted(history, request):
                return save("drifted")
            if settings.minutes and time.monotonic() - began >= 60 * settings.minutes:
                return save("paused")
            progress("GRPO questions", done, len(course.questions))
            started = time.process_time()
            groups = policy.play(course.questions[done : done + settings.questions_an_update], Path(scratch))
            point = {"update": len(history) + 1, **_learn(learner, groups, settings.reward)}
            history.append(point | {"cpu_seconds": round(time.process_time() - started, 2)})
            if len(history) % settings.save_every == 0:
                save("paused")
    progress("GRPO questions", len(course.questions), len(course.questions))
    return save("drifted" if _has_drifted(history, request) else "finished")


def _learn(learner: Learner, groups: Sequence[Sequence[Rollout]], reward: str) -> dict[str, Any]:
    by_group = [
        [x for x in passages_of(group, advantages_of(group, reward)) if x.role.lower() in learner.roles]
        for group in groups
    ]
    passages = [passage for each in by_group for passage in each]
    rollouts = [rollout for group in groups for rollout in group]
    return {
        "groups": len(groups),
        "reward": fmean([fmean(rewards_of(rollout, reward) or [0]) for rollout in rollouts]),
        **{name: fmean(rollout.verdict == name for rollout in rollouts) for name in _VERDICTS},
        "no_signal": fmean(not each for each in by_group),
        "without_a_reply": sum(not rollout.moves for rollout in rollouts),
        "kl": learner.update(passages),
        "tokens_trained": sum(len(passage.tokens) for passage in passages),
    }


def _done(history: History) -> int:
    return sum(point["groups"] for point in history)


def _has_drifted(history: History, request: GrpoRequest) -> bool:
    recent = [point["kl"] for point in history if point["kl"] is not None][-request.settings.kl_window :]
    return bool(recent) and not fmean(recent) <= request.settings.kl_limit


def _summary(request: GrpoRequest, course: Course, history: History, status: str) -> dict[str, Any]:
    done, warnings = _done(history), list(course.warnings)
    means = {
        name: sum(point[name] * point["groups"] for point in history) / done if done else None
        for name in ("reward", *_VERDICTS, "no_signal")
    }
    if status == "drifted":
        warnings.append(
            f"Stopped: the mean KL passed kl_limit ({request.settings.kl_limit:g}), so these adapters may be worse "
            f"than {request.start}. Train again with a lower learning_rate and --restart."
        )
    if silent := sum(point["without_a_reply"] for point in history):
        warnings.append(f"{counted(silent, 'rollout')} ended before any reply. The model's context may be too short.")
    elif means["no_signal"] == 1:
        warnings.append("No group had a signal, so the adapters are unchanged. Raise temperature, or use other tasks.")
    return {
        "stage": "grpo",
        "status": status,
        "model": str(request.out),
        "base_model": course.base_model,
        "prompts": course.prompts,
        "roles": course.roles,
        "settings": request.settings.model_dump(),
        "questions": len(course.questions),
        "questions_done": done,
        "updates": sum(point["kl"] is not None for point in history),
        "means": means,
        "cpu_seconds": round(sum(point["cpu_seconds"] for point in history), 1),
        "warnings": warnings,
    }
