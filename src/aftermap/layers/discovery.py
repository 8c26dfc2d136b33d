"""Listing the files of an event, without reading their data."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

from aftermap.core.addresses import local_only
from aftermap.core.errors import InputError
from aftermap.core.limits import limit, require
from aftermap.layers.reading.formats import is_sidecar, source_files
from aftermap.layers.reading.models import CARD_FILE, card_in, card_place, model_files
from aftermap.layers.saved_runs import EVIDENCE_FILE, LAYERS_FILE, SET_ASIDE_FOLDER, saved_outputs
from aftermap.layers.source import Source
from aftermap.layers.stated import EVENT_FILE, EventFile, absolute, read_event_file
from aftermap.layers.vocabulary import IGNORE, MODEL

_HIDDEN = (".", "~$", "__MACOSX", "__pycache__")
_Admits = Callable[[Source], bool]


@dataclass(frozen=True, kw_only=True)
class Discovery:
    sources: tuple[Source, ...]
    name: str = ""
    synthetic: bool = False
    warnings: tuple[str, ...] = ()
    # The paths that each event file lists.
    listed: tuple[tuple[str, ...], ...] = ()


def discover(
    paths: Sequence[Path],
    stated: Sequence[Source] = (),
    *,
    admits: _Admits = lambda _: True,
    locate: Callable[[str], str] = local_only,
) -> Discovery:
    """The sources under `paths`, in a stable order. `stated` ones override an event file, which overrides the rest.

    `admits` is asked of each file and folder before it is read or listed. `locate` turns the addresses in event files
    into paths.
    """
    given = [_existing(path) for path in paths]
    warnings: list[str] = []
    files = [(file, path.is_dir()) for path in given for file in _layer_files(path, admits)]
    events: dict[Path, EventFile] = {}
    plain: dict[str, Source] = {}
    for file, in_folder in files:
        if file.name.lower() == EVENT_FILE or (file.suffix.lower() == ".toml" and not in_folder):
            events[file] = read_event_file(file, admits, locate)
        elif file not in given:
            plain.setdefault(str(file), Source(path=str(file), found=True))
        else:
            plain[str(file)] = Source(path=str(file))

    listed = [
        each for event in events.values() for source in event.sources for each in _expand(source, warnings, admits)
    ]
    flagged = [each for source in stated for each in _expand(source, warnings, admits)]
    chosen = _override(listed, flagged)
    # Sidecars of a stated file, and the members of a virtual mosaic, are not layers of their own.
    mosaics = [source for source in (*chosen, *plain.values()) if source.path.lower().endswith((".vrt", ".tab"))]
    taken = {part.resolve() for source in mosaics for part in source_files(source)[1:]}
    whole = {Path(source.path).resolve() for source in chosen if source.layer is None}
    for source in plain.values():
        real = Path(source.path).resolve()
        if real not in whole and not (source.found and real in taken):
            others = tuple(each.layer for each in chosen if each.layer and Path(each.path).resolve() == real)
            chosen.append(replace(source, skip_layers=others))
            whole.add(real)

    names = [event.name for event in events.values() if event.name]
    folders = [path.name for path in given if path.is_dir()] + [path.parent.name for path in events]
    return Discovery(
        sources=tuple(source for source in chosen if source.role != IGNORE),
        name=next(iter(names + folders), ""),
        synthetic=any(event.synthetic for event in events.values()),
        warnings=tuple(dict.fromkeys(warnings)),
        listed=tuple(tuple(source.path for source in event.sources) for event in events.values()),
    )


def _existing(path: Path) -> Path:
    if not absolute(path).exists():
        raise InputError(f"{path}: no such file or folder.")
    return absolute(path)


def _expand(source: Source, warnings: list[str], admits: _Admits) -> list[Source]:
    """What is stated of a folder holds for each layer in it."""
    path = absolute(Path(source.path)) if source.role == IGNORE else _existing(Path(source.path))
    if source.role == IGNORE and not path.exists():
        warnings.append(f"{path.name} is to be ignored, but there is no such file.")
    if source.role == MODEL:
        if not admits(replace(source, path=str(card_place(path)))):
            return []
        card = replace(source, path=str(card_in(path)))
        return [card] if card.path == str(card_place(path)) or admits(card) else []
    found = _layer_files(path, lambda each: admits(replace(source, path=each.path)))
    files = [file for file in found if file == path or file.name.lower() != EVENT_FILE]
    if not files and source.role != IGNORE:
        raise InputError(f"{path}: the folder holds no files.")
    return [replace(source, path=str(file), found=source.found or file != path) for file in files]


def _override(listed: list[Source], flagged: list[Source]) -> list[Source]:
    """A flag changes the role and date of a listed file, and keeps the rest of what the event file says."""
    replaced, sources = [], []
    for flag in flagged:
        same = [
            entry
            for entry in listed
            if Path(entry.path).resolve() == Path(flag.path).resolve() and entry.layer == flag.layer
        ]
        changes = {key: value for key, value in vars(flag).items() if value or value == 0}
        sources.append(replace(same[0], **changes) if same else flag)
        replaced += same
    outranked = {(flag.role, flag.date) for flag in flagged if flag.role}
    for entry in listed:
        if entry not in replaced:
            sources.append(replace(entry, outranked=True) if (entry.role, entry.date) in outranked else entry)
    ignored = {(source.path, source.layer) for source in sources if source.role == IGNORE}
    return [
        source
        for number, source in enumerate(sources)
        if source not in sources[:number]
        and (source.role == IGNORE or source in flagged or (source.path, source.layer) not in ignored)
    ]


def _layer_files(path: Path, admits: _Admits) -> list[Path]:
    """Of a results folder that is given by name, the GeoPackage is read, and not the exports that repeat it."""
    files = list(islice(_walk(path, set(), admits), limit("files") + 1))
    require("files", len(files), path, or_more=True)
    if path / EVIDENCE_FILE not in files:
        return files
    exports = {path / name for name in saved_outputs(path) if name != LAYERS_FILE}
    return [file for file in files if file not in exports and not file.is_relative_to(path / SET_ASIDE_FOLDER)]


def _walk(path: Path, visited: set[Path], admits: _Admits, depth: int = 0) -> Iterator[Path]:
    if not admits(Source(path=str(path))):
        return
    if not path.is_dir() or path.suffix.lower() == ".gdb":
        yield path
        return
    if path.resolve() in visited:
        return
    visited.add(path.resolve())
    require("folder_depth", depth, path.parents[depth - 1] if depth else path, or_more=True)
    try:
        entries = sorted(path.iterdir(), key=lambda entry: (entry.is_dir(), entry.name.casefold(), entry.name))
    except OSError as error:
        raise InputError(f"{path}: cannot be listed: {error.strerror or error}") from error
    stems = {entry.stem.lower() for entry in entries if entry.suffix.lower() == ".shp"}
    card = path / CARD_FILE
    if card in entries:
        # A folder inside the event that has a card is a model, with whatever samples and logs came with it.
        if len(visited) > 1:
            entries = [card]
        elif admits(Source(path=str(card))):
            entries = [entry for entry in entries if entry not in model_files(card)[1:]]
    for entry in entries:
        if entry.name.startswith(_HIDDEN):
            continue
        if entry.is_symlink() and not is_sidecar(entry) and not admits(Source(path=str(entry))):
            continue
        if entry.is_dir():
            if not (entry / EVIDENCE_FILE).is_file():
                yield from _walk(entry, visited, admits, depth + 1)
        elif entry.suffix.lower() == ".shx" and entry.stem.lower() not in stems:
            raise InputError(f"{entry.with_suffix('.shp')}: is missing, though other parts of the shapefile are there.")
        elif not entry.exists():
            raise InputError(f"{entry}: is a link to a file that does not exist.")
        elif entry.is_file() and not is_sidecar(entry):
            yield from _walk(entry, visited, admits)
