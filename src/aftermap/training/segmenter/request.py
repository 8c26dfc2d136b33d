"""What the user stated about a training run."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from aftermap.training.segmenter.settings import Settings


@dataclass(frozen=True, kw_only=True)
class Request:
    folder: Path
    out: Path
    settings: Settings = field(default_factory=Settings)
    # Subfolders or patterns, where the layout is not to be recognised.
    images: str | None = None
    before: str | None = None
    masks: str | None = None
    # Mask value to class name.
    classes: Mapping[int, str] = field(default_factory=dict)
    ignore: Sequence[int] = ()
    sensors: Sequence[str] = ()
    bands: Sequence[str] = ()
    # A regular expression on mask paths.
    group: str | None = None
    # An earlier model's folder, or a timm encoder.
    start: str | None = None
    role: str | None = None
    licence: str | None = None
    pixel_size_m: float | None = None
    restart: bool = False
