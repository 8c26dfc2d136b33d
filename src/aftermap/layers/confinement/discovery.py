"""Listing the files of an event, without those that lead outside the fence."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from aftermap.core.errors import InputError
from aftermap.layers.confinement.fence import Fence, RefusedError
from aftermap.layers.confinement.vetting import Vetting
from aftermap.layers.discovery import Discovery, discover
from aftermap.layers.source import Source
from aftermap.layers.stated import EVENT_FILE
from aftermap.layers.vocabulary import IGNORE


def discover_within(fence: Fence, paths: Sequence[Path], stated: Sequence[Source]) -> tuple[Discovery, list[str]]:
    """The sources, and why others were refused. It is an error if one that was asked for by name is refused, or if
    the rest would mislead without it."""
    named = [*paths, *(Path(source.path) for source in stated)]
    for path in named:
        fence.check(path)
    vetting = Vetting(fence)
    refused: list[tuple[Source, str]] = []

    def admits(source: Source) -> bool:
        path = Path(source.path)
        try:
            fence.check(path)
            # Discovery itself reports what is missing, and walks folders.
            if source.role != IGNORE and path.exists() and (not path.is_dir() or path.suffix.lower() == ".gdb"):
                vetting.check(source)
        except RefusedError as refusal:
            # An event file may state units and dates without which the layers would be misread.
            if path in named or path.name.lower() == EVENT_FILE:
                raise
            refused.append((source, str(refusal)))
            return False
        return True

    discovery = discover(paths, stated, admits=admits)
    for source, refusal in refused:
        if source.role and any((kept.role, kept.date) == (source.role, source.date) for kept in discovery.sources):
            raise InputError(f"{refusal} Without it, the {source.role} layer would be incomplete.")
    refusals = list(dict.fromkeys(refusal for _, refusal in refused))
    return replace(discovery, warnings=(*discovery.warnings, *refusals)), refusals
