"""The model card: what a segmentation model takes, how it is run, and what its classes mean."""

import re
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, FiniteFloat, model_validator

from aftermap.core.files import write_json
from aftermap.core.text import listing
from aftermap.layers.reading.models import CARD_FILE, PLAIN_FILE_NAME, USUAL_WEIGHTS
from aftermap.layers.vocabulary import DECIBELS, DISPLAY, LINEAR_POWER, REFLECTANCE, UNCALIBRATED
from aftermap.plans.stored import parse_document, read_document

__all__ = ["CARD_FILE", "NO_DATA", "Architecture", "Imagery", "ModelCard", "Scaling"]

# The value of a mask's cells where the imagery has no data.
NO_DATA = 255
_UNITS = {"sar": (DECIBELS, LINEAR_POWER, UNCALIBRATED), "optical": (REFLECTANCE, DISPLAY)}
_Positive = Annotated[FiniteFloat, Field(gt=0)]
_Text = Annotated[str, Field(min_length=1)]


def _pattern(text: str) -> str:
    try:
        re.compile(text)
    except re.error as error:
        raise ValueError(f"'{text}' is not a regular expression: {error}") from None
    return text


_Pattern = Annotated[str, AfterValidator(_pattern)]


class _Part(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class Scaling(_Part):
    """The network sees (clipped value - mean) / std. Each list has one number for all bands, or one for each."""

    mean: tuple[FiniteFloat, ...] = (0.0,)
    std: tuple[_Positive, ...] = (1.0,)
    clip: tuple[FiniteFloat, FiniteFloat] | None = None


class Imagery(_Part):
    """One image that a model takes."""

    sensor: Literal["sar", "optical"]
    # Names as `inspect` shows them (VV, red, B8A), or positions from "1".
    bands: Annotated[tuple[_Text, ...], Field(min_length=1)]
    # Of the values that `scaling` is applied to, as `Raster.read` gives them.
    unit: str
    scaling: Scaling = Scaling()

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.unit not in _UNITS[self.sensor]:
            raise ValueError(f"the unit of {self.sensor} imagery is one of {listing(_UNITS[self.sensor])}")
        if {len(self.scaling.mean), len(self.scaling.std)} - {1, len(self.bands)}:
            raise ValueError(f"scaling needs one mean and one std, or one for each of the {len(self.bands)} bands")
        if self.scaling.clip and self.scaling.clip[0] >= self.scaling.clip[1]:
            raise ValueError("scaling.clip is the lowest value, then the highest")
        return self


class Architecture(_Part):
    """The network that a file of bare tensors belongs to, and how its names become the network's."""

    name: _Text
    options: dict[str, Any] = {}
    # Regular expressions on tensor names, applied in this order. A split cuts a tensor evenly along its first axis.
    drop: tuple[_Pattern, ...] = ()
    rename: dict[_Pattern, str] = {}
    split: dict[_Pattern, Annotated[tuple[str, ...], Field(min_length=2)]] = {}


class ModelCard(Imagery):
    """The network maps float32 (batch, channels, height, width) to (batch, classes, height, width).

    With two dates, the channels are the bands before and then the bands after. Two classes may share one channel.
    """

    format: Annotated[int, Field(ge=1)] = 1
    name: _Text
    description: str = ""
    licence: _Text
    # A file beside the card.
    weights: str = USUAL_WEIGHTS
    architecture: Architecture | None = None
    dates: Literal[1, 2] = 1
    # The earlier image, where it is unlike the later one.
    before: Imagery | None = None
    # The finest and the coarsest pixels that it is fit for; None if that is not known.
    resolution_m: tuple[_Positive, _Positive] | None = None
    # The role of the mask, such as flood or burn; None for a mask that is no layer of an event.
    role: str | None = None
    # Output channel, from 0, to class name.
    legend: dict[int, _Text]
    output: Literal["logits", "probabilities"] = "logits"
    window: Annotated[int, Field(ge=8, le=4096)] = 512
    overlap: Annotated[int, Field(ge=0)] = 128
    # How an image grows at its bottom and right: to one window, or for "reflect_square" to a square of windows.
    padding: Literal["reflect", "zeros", "none", "reflect_square"] = "reflect"
    # What is averaged where windows overlap, and whether a window's rim counts for less than its middle.
    averaging: Literal["probabilities", "logits"] = "probabilities"
    blending: Literal["tapered", "equal"] = "tapered"

    @model_validator(mode="after")
    def _runnable(self) -> Self:
        if sorted(self.legend) != list(range(len(self.legend))) or not 2 <= len(self.legend) <= NO_DATA:
            raise ValueError(f"the legend names from 2 to {NO_DATA} classes, numbered from 0 without a gap")
        if self.overlap >= self.window:
            raise ValueError(f"the overlap ({self.overlap}) must be less than the window ({self.window})")
        if self.resolution_m and self.resolution_m[0] > self.resolution_m[1]:
            raise ValueError("resolution_m is the finest pixel size, then the coarsest")
        if not PLAIN_FILE_NAME.fullmatch(self.weights):
            raise ValueError("weights is the name of a file beside the card, without a folder")
        if self.before and self.dates == 1:
            raise ValueError("a model with `before` has dates = 2")
        if (self.output, self.averaging) == ("probabilities", "logits"):
            raise ValueError("a model that gives probabilities has no logits to average")
        return self

    @property
    def stride(self) -> int:
        return self.window - self.overlap

    @property
    def images(self) -> tuple[Imagery, ...]:
        """In the order of their channels."""
        return (self,) if self.dates == 1 else (self.before or self, self)

    @property
    def channels(self) -> int:
        return sum(len(image.bands) for image in self.images)

    @classmethod
    def read(cls, folder: Path) -> Self:
        path = folder / CARD_FILE
        return parse_document(cls, read_document(path), str(path))

    def write(self, folder: Path) -> None:
        fields = self.model_dump(mode="json", exclude_none=True)
        write_json(folder / CARD_FILE, {"format": self.format, "name": self.name} | fields)
