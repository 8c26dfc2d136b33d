"""Which scenes are held out. Neighbouring cells are nearly copies, so a scene is never divided."""

import re
from collections.abc import Sequence

from aftermap.core.errors import InputError
from aftermap.core.files import hash_json
from aftermap.training.segmenter.folder import Scene
from aftermap.training.segmenter.settings import Settings


def held_out(scenes: Sequence[Scene], settings: Settings, group: str | None) -> set[str]:
    """The names of the validation scenes. Those whose mask paths give one match of `group` stay together."""
    stated = {scene.name for scene in scenes if scene.held_out}
    if 0 < len(stated) < len(scenes) and not group:
        return stated
    group_of = {scene.name: _group(scene.name, group) if group else scene.name for scene in scenes}
    groups = sorted(set(group_of.values()), key=lambda name: hash_json([settings.seed, name]))
    if len(groups) < 2:
        cause = f"--group {group}: puts every scene in one group" if group else "Only one scene has labelled imagery"
        raise InputError(f"{cause}. Training needs two or more, so that one can be held out.")
    chosen = set(groups[: min(max(round(settings.validation_share * len(groups)), 1), len(groups) - 1)])
    return {name for name, its_group in group_of.items() if its_group in chosen}


def _group(name: str, pattern: str) -> str:
    try:
        match = re.search(pattern, name)
    except re.error as error:
        raise InputError(f"--group {pattern}: is not a regular expression ({error}).") from None
    if not match:
        raise InputError(f"--group {pattern}: matches nothing in {name}.")
    return match[match.lastindex or 0]
