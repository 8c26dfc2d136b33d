"""From paths to an event: list the files, read each one, and put the layers together."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from aftermap.core.errors import InputError
from aftermap.core.text import listing
from aftermap.layers.census.joining import with_censuses
from aftermap.layers.copies import mark_copies
from aftermap.layers.discovery import Discovery, discover
from aftermap.layers.event import Event
from aftermap.layers.layer import Layer
from aftermap.layers.pairing import pair_dates
from aftermap.layers.reading.formats import NotALayerError, UnusableRasterError, source_files
from aftermap.layers.reading.names import cues, telling_name
from aftermap.layers.scenes import join_bands
from aftermap.layers.source import Source
from aftermap.layers.stated import parse_layer_flag
from aftermap.layers.swapped import refuse_swapped

__all__ = [
    "Discovery",
    "Reading",
    "assemble",
    "discover",
    "parse_layer_flag",
    "read_event",
    "read_source",
    "source_files",
]


@dataclass(frozen=True, kw_only=True)
class Reading:
    """What one source holds."""

    layers: tuple[Layer, ...] = ()
    warnings: tuple[str, ...] = ()
    # The name of a file that gave no layer, and why.
    passed_over: tuple[str, str] | None = None
    # The path of a raster in a folder that nothing can be measured on, and the error it is if it would be missed.
    unusable: tuple[str, str] | None = None


def read_source(source: Source) -> Reading:
    """A pure function of the source and its files."""
    from aftermap.layers.reading.files import read_file

    try:
        layers, warnings = read_file(source)
    except NotALayerError as reason:
        if not source.found:
            raise InputError(f"{source.path}: {reason}.") from None
        name = Path(source.path).name
        return Reading(warnings=(f"Passed over {name}: {reason}.",), passed_over=(name, str(reason)))
    except UnusableRasterError as problem:
        if not source.found or source.role:
            raise
        return Reading(unusable=(source.path, str(problem)))
    return Reading(layers=tuple(layers), warnings=tuple(warnings))


def assemble(discovery: Discovery, readings: Sequence[Reading]) -> Event:
    warnings = list(discovery.warnings)
    passed: dict[str, list[str]] = {}
    for reading in readings:
        if reading.passed_over:
            passed.setdefault(reading.passed_over[1], []).append(reading.passed_over[0])
        elif reading.unusable:
            warnings.append(_spared(*reading.unusable, readings))
        else:
            warnings += reading.warnings
    warnings += [f"Passed over {listing(dict.fromkeys(names), limit=6)}: {reason}." for reason, names in passed.items()]
    paired, unpaired = pair_dates(join_bands([x for reading in readings for x in reading.layers]), discovery.listed)
    layers = _named_apart(with_censuses(mark_copies(paired)))
    warnings += unpaired
    if not layers:
        place = f" in {discovery.name}" if discovery.name else ""
        advice = "Give a folder, a file, or --layer ROLE=PATH."
        raise InputError(" ".join([f"No layer was found{place}.", *warnings, advice]))
    refuse_swapped(layers)
    return Event(layers=layers, name=discovery.name, synthetic=discovery.synthetic, warnings=tuple(warnings))


def read_event(paths: Sequence[Path], stated: Sequence[Source] = ()) -> Event:
    discovery = discover(paths, stated)
    return assemble(discovery, [read_source(source) for source in discovery.sources])


def _spared(file: str, problem: str, readings: Sequence[Reading]) -> str:
    """The note on an unusable raster that has no role by its name, or is one of many alike. Any other is an error."""
    path = Path(file)
    named = cues(telling_name(path))
    others = [Path(source.path) for reading in readings for layer in reading.layers for source in layer.sources]
    if not others or (named and not any(x.parent == path.parent and cues(telling_name(x)) == named for x in others)):
        raise InputError(problem)
    return f"Passed over {problem.replace(file, path.name, 1)}"


def _named_apart(layers: list[Layer]) -> tuple[Layer, ...]:
    """Where names repeat, a stated name or else a layer with a role keeps it, and the others gain their folder's."""

    def claim(number: int) -> tuple[bool, ...]:
        layer = layers[number]
        return not any(source.name for source in layer.sources), layer.role is None, layer.role == "optical"

    uses = Counter(layer.name for layer in layers)
    named: dict[int, Layer] = {}
    taken: set[str] = set()
    for number in sorted(range(len(layers)), key=claim):
        layer = layers[number]
        name = layer.name
        if name in taken:
            path = Path(layer.sources[0].path if layer.sources else "")
            beside = any(
                Path(s.path).parent == path.parent for x in named.values() if x.name == name for s in x.sources
            )
            marked = f"{name}_{path.suffix[1:]}" if beside else f"{path.parent.name}_{name}"
            options = [marked, *(f"{name}_{count}" for count in range(2, len(layers) + 2))]
            name = next(option for option in options if option not in taken and option not in uses)
        taken.add(name)
        named[number] = layer if name == layer.name else layer.changed(name=name)
    return tuple(named[number] for number in range(len(layers)))
