"""What the files hold, with a map of each layer. It runs in a worker."""

from pathlib import Path

from aftermap.agents.builtin.examples import example_questions
from aftermap.api.context import event_warnings
from aftermap.api.workbench.home import Setup, files_under
from aftermap.api.workbench.maps.names import place_names
from aftermap.api.workbench.maps.packing import pack, stored_info
from aftermap.api.workbench.reading import Read, part_of, read_files
from aftermap.api.workbench.replies import FileInfo, LayerInfo, State
from aftermap.core.errors import InputError
from aftermap.core.files import hash_json
from aftermap.layers.event import Event
from aftermap.layers.layer import Layer
from aftermap.layers.reading.formats import is_sidecar
from aftermap.layers.table import Table
from aftermap.layers.vocabulary import IGNORE, MAP_ROLES
from aftermap.plans.inputs import record_input
from aftermap.reports.display import label


def survey(setup: Setup) -> tuple[State, dict[str, tuple[str, str | None]], str | None]:
    """With the file and part behind each layer's id, and the map of the roads that routes would use."""
    read = read_files(setup, marked=False)
    event, places = read.event or Event(layers=read.layers), {}
    infos = []
    # A census is listed once, as the population that it gives.
    joined = [(layer.sources[0], layer.part) for layer in read.layers if layer.role == "population"]
    for layer in (x for x in read.layers if x.kind != "table" or (x.sources[0], x.part) not in joined):
        infos.append(info := _described(setup, layer, event))
        places[info.id] = (layer.sources[0].path, part_of(layer))
    for key, stated in setup.decisions.layers.items():
        if key not in places and (path := setup.home.uploads / stated.path).exists():
            places[key] = (str(path), stated.part)
            reason = read.unread.get(str(path)) if stated.role != IGNORE else None
            named = LayerInfo(id=key, name=stated.part or path.stem, file=_name(setup, path), kind="unread")
            notes = [setup.plain(reason)] if reason else []
            corrected = {"role": stated.role, "date": stated.date, "corrected": True, "warnings": notes}
            infos.append(named.model_copy(update=corrected))
    warnings, roads = event_warnings(event), None
    for role in dict.fromkeys(layer.role for layer in event.layers if layer.role):
        try:
            if (used := event.find(role)) and role == "roads":
                roads = next((x.map for x in infos if x.role == role and x.name == used.name), None)
        except InputError as unclear:
            warnings.append(str(unclear))
    state = State(
        name=event.name,
        synthetic=event.synthetic,
        layers=sorted(infos, key=lambda info: (info.file.casefold(), info.name)),
        files=_files(setup, read),
        warnings=[setup.plain(warning) for warning in dict.fromkeys(warnings)],
        problem=read.problem and setup.plain(read.problem),
        examples=_examples(read),
        names=place_names(read.layers),
    )
    return _framed(state, setup), places, roads


def layer_map(setup: Setup, layer: Layer, event: Event) -> str | None:
    title = label(layer.role) if layer.role else layer.name
    key = hash_json([record_input(layer, event).hash, layer.part])
    return pack(setup.home, key, layer, f"{title} ({layer.date})" if layer.date else title)


def _described(setup: Setup, layer: Layer, event: Event) -> LayerInfo:
    path, drawn, warnings = Path(layer.sources[0].path), None, list(layer.warnings)
    try:
        drawn = layer_map(setup, layer, event)
    except InputError as error:
        warnings.append(setup.plain(str(error)))
    return LayerInfo(
        id=(key := setup.home.layer_id(path, part_of(layer))),
        name=layer.name,
        file=_name(setup, path),
        role=layer.role,
        date=layer.date,
        corrected=key in setup.decisions.layers,
        kind=layer.kind,
        count=len(layer) if isinstance(layer, Table) else None,
        credit=layer.credit,
        map=drawn,
        assumptions=list(layer.assumptions),
        warnings=warnings,
    )


def _name(setup: Setup, path: Path) -> str:
    root = next((root for root in reversed(setup.roots) if root in path.parents), path.parent)
    return path.relative_to(root).as_posix()


def _files(setup: Setup, read: Read) -> list[FileInfo]:
    uploaded = files_under(setup.home.uploads)
    given = [*(source.path for layer in read.layers for source in layer.sources), *read.unread]
    held = [path for path in dict.fromkeys(map(Path, given)) if any(map(path.is_relative_to, setup.roots))]
    return [
        FileInfo(
            name=_name(setup, path),
            bytes=path.stat().st_size if path.is_file() else 0,
            uploaded=path in uploaded,
            problem=setup.plain(read.unread.get(str(path), "")) or None,
        )
        for path in dict.fromkeys([*uploaded, *(path for path in held if not is_sidecar(path))])
    ]


def _examples(read: Read) -> list[str]:
    try:
        return example_questions(read.event) if read.event else []
    except InputError:
        return []


def _framed(state: State, setup: Setup) -> State:
    """The first view is of the assessed area, or else the hazard, or else everything."""
    maps = [(x.role, info) for x in state.layers if x.map and (info := stored_info(setup.home, x.map)).bounds]
    state.frame = "pixels" if maps and all(info.frame == "pixels" for _, info in maps) else "earth"
    for roles in (("area",), MAP_ROLES, None):
        boxes = [x.bounds for role, x in maps if x.bounds and x.frame == state.frame and (not roles or role in roles)]
        if boxes:
            west, south, east, north = zip(*boxes, strict=True)
            state.bounds = [min(west), min(south), max(east), max(north)]
            break
    return state
