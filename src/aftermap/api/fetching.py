"""Building an event folder from public services: find, measure, then download."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import shapely

from aftermap.api.context import announce, narrate
from aftermap.api.loading import load
from aftermap.core.addresses import local_only
from aftermap.core.arrays import Geometry
from aftermap.core.errors import AftermapError, InputError
from aftermap.core.files import write_json
from aftermap.core.text import listing
from aftermap.layers.table import Features
from aftermap.sources.fetching import asking, ground, scenes
from aftermap.sources.fetching.countries import stated_country
from aftermap.sources.fetching.folder import Entry, Folder
from aftermap.sources.fetching.geocoding import countries_at, find_place
from aftermap.sources.fetching.overpass import Overpass
from aftermap.sources.fetching.request import Found, Part, Request, Written
from aftermap.sources.fetching.services import OPENSTREETMAP, Terms
from aftermap.sources.fetching.streets import streets
from aftermap.sources.fetching.web import Web, new_client

CONFIRM_BYTES = 500_000_000


class TooLargeError(InputError):
    """The download needs the user's consent."""

    def __init__(self, size: str, warnings: Sequence[str]) -> None:
        super().__init__(" ".join([*warnings, f"The download is {size}. Add --yes, or fetch less with --skip."]))
        self.warnings = list(warnings)


@dataclass(frozen=True)
class _Region:
    area: Geometry
    name: str
    terms: Terms
    origin: dict[str, str]
    # Known only where the area lies wholly in one.
    country: str | None = None
    warnings: list[str] = field(default_factory=list)


def fetch(
    out: Path,
    *,
    date: str,
    bbox: str | None = None,
    boundary: Path | None = None,
    place: str | None = None,
    until: str | None = None,
    before: str | None = None,
    countries: Sequence[str] = (),
    only: Sequence[str] = (),
    skip: Sequence[str] = (),
    margin_km: float = 10,
    max_cloud: float = 60,
    admin_level: int | None = None,
    dry_run: bool = False,
    yes: bool = False,
) -> dict[str, Any]:
    """The arguments are the flags of `aftermap fetch`."""
    if [bbox, boundary, place].count(None) != 2:
        raise InputError("Say where, with one of --bbox, --boundary and --place.")
    for flag, value in (("--margin-km", margin_km), ("--max-cloud", max_cloud)):
        if not 0 <= value <= 100:
            raise InputError(f"{flag} {value:g}: must be from 0 to 100.")
    (earlier, after), roles = asking.periods_of(date, until, before), asking.roles_of(only, skip)
    stated = sorted({stated_country(word) for word in asking.words_in(countries)})
    folder = Folder(Path(local_only(str(out))).expanduser())
    with new_client() as client:
        web = Web(client, narrate, announce)
        region = _region(web, bbox, boundary, place, stated)
        area_hash = hashlib.sha256(shapely.to_wkb(shapely.normalize(region.area))).hexdigest()
        folder.require_area(area_hash)
        request = Request(
            area=region.area,
            before=earlier,
            after=after,
            margin_km=margin_km,
            max_cloud=max_cloud,
            admin_level=admin_level,
            scratch=folder.scratch,
        )
        parts, warnings, held, rows = [], list(region.warnings), dict[str, Entry | None](), []
        for role in roles:
            try:
                found = _find(web, request, role, region, stated)
                held |= {part.file: folder.held(part) for part in found.parts}
                rows += [_row(part, held[part.file]) for part in found.parts]
            except AftermapError as error:
                raise _with_way_round(error, role) from None
            parts += found.parts
            warnings += found.warnings
        if not parts:
            raise AftermapError(" ".join(["There is nothing to fetch.", *warnings]))
        total = sum(row["bytes"] or 0 for row in rows)
        about = {"bbox": list(request.box()), "before": list(map(str, earlier)), "after": list(map(str, after))}
        name = f"{region.name}, {after.first}"
        document = {"status": "planned", "folder": str(folder.path), "name": name, **about, "bytes": total}
        _say_size(name, rows, total)
        if dry_run:
            return document | {"layers": rows, "warnings": warnings}
        if not yes and (total > CONFIRM_BYTES or any(row["bytes"] is None for row in rows)):
            raise TooLargeError(_total(rows, total), warnings)
        with folder.filling():
            entries = _download(folder, parts, held, warnings)
            entries += folder.others([*roles, "area"])
            outline = _area_part(region)
            entries += [entry] if (entry := folder.held(outline) or folder.fetch(outline)[0]) else []
            folder.finish(name, entries, about | {"area_sha256": area_hash, "warnings": warnings})
    fetched = {entry["file"] for entry in entries}
    document |= {"status": "fetched", "roles": sorted({entry["stated"]["role"] for entry in entries})}
    return document | {"layers": [row for row in rows if row["file"] in fetched], "warnings": warnings}


def _region(web: Web, bbox: str | None, boundary: Path | None, place: str | None, countries: list[str]) -> _Region:
    own = Terms("", "as given")
    if bbox is not None:
        area = asking.checked_area(asking.box_of(bbox), f"--bbox {bbox}")
        return _Region(area, f"Area at {area.centroid.y:.2f}, {area.centroid.x:.2f}", own, {"given": "box"})
    if boundary is not None:
        layer = load(layers={"area": boundary}).find("area")
        if not isinstance(layer, Features) or layer.frame.pixels:
            raise InputError(f"--boundary {boundary}: must hold polygons with a place on the Earth.")
        area = shapely.union_all(layer.geometries[shapely.get_dimensions(layer.geometries) == 2])
        return _Region(asking.checked_area(area, f"--boundary {boundary}"), boundary.stem, own, {"given": "file"})
    if not (text := (place or "").strip()):
        raise InputError("--place is empty. Give a name, such as Quelimane.")
    found = find_place(web, text, countries)
    narrate(f"--place {text} is {found.name} ({found.kind}, {found.id}).")
    area, name = asking.checked_area(found.area, f"--place {text}"), found.name.partition(",")[0]
    if found.outlined:
        return _Region(area, name, OPENSTREETMAP, {"place": found.id}, found.country)
    note = f"OpenStreetMap has no outline of {name}, so the area is the geocoder's box around it. --bbox sets another."
    return _Region(area, name, OPENSTREETMAP, {"place": found.id}, warnings=[note])


def _find(web: Web, request: Request, role: str, region: _Region, countries: list[str]) -> Found:
    if role == "population":
        return ground.population(web, request, countries or _countries(web, request, region))
    finders = {"sar": scenes.radar, "optical": scenes.optical, "dem": ground.heights}
    return finders[role](web, request) if role in finders else streets(web, request, role)


def _countries(web: Web, request: Request, region: _Region) -> list[str]:
    """The borders find a country that lies between the geocoder's points."""
    if region.country:
        return [region.country]
    try:
        bordering = Overpass(web, request.scratch).countries_bordering(request.box())
        return sorted(countries_at(web, request.area) | bordering)
    except AftermapError as error:
        raise AftermapError(f"{error} With --country, the countries need not be looked up.") from None


def _row(part: Part, held: Entry | None) -> dict[str, Any]:
    announce(f"Measuring {part.file}")
    size = {"bytes": 0 if held else part.measure(), "estimated": part.estimated and not held, "held": bool(held)}
    dated = {"role": part.stated["role"], "date": part.stated.get("date")}
    return {"file": part.file, **dated, "source": part.title, "licence": part.terms.licence, **size}


def _say_size(name: str, rows: list[dict[str, Any]], total: int) -> None:
    narrate(name)
    for row in rows:
        size = "unknown" if row["bytes"] is None else "about " * row["estimated"] + _size(row["bytes"])
        narrate(f"  {row['file']:<23}{'already here' if row['held'] else size:>16}  {row['source']}")
    narrate(f"To download: {_total(rows, total)}.")


def _total(rows: list[dict[str, Any]], total: int) -> str:
    unknown = [row["file"] for row in rows if row["bytes"] is None]
    about = "about " * any(row["estimated"] for row in rows)
    return about + _size(total) + f", plus {listing(unknown)} of unknown size" * bool(unknown)


def _size(count: int) -> str:
    return f"{count / 1e3:,.0f} kB" if count < 1e6 else f"{count / 1e6:,.1f} MB"


def _download(folder: Folder, parts: list[Part], held: dict[str, Entry | None], warnings: list[str]) -> list[Entry]:
    entries: dict[str, Entry] = {}
    for part in parts:
        if part.needs and part.needs not in entries:
            warnings.append(f"{part.title}: left out, as there is no image after the disaster to go with it.")
            continue
        announce(f"Fetching {part.file}")
        try:
            entry, notes = (kept, kept["warnings"]) if (kept := held[part.file]) else folder.fetch(part)
        except AftermapError as error:
            raise _with_way_round(error, part.stated["role"]) from None
        warnings += notes
        if entry:
            entries[part.file] = entry
        else:
            warnings.append(f"{part.title}: holds nothing for the area, so there is no {part.file}.")
    if not entries:
        raise AftermapError(" ".join(["Nothing was fetched.", *warnings]))
    return list(entries.values())


def _with_way_round(error: AftermapError, role: str) -> AftermapError:
    return error if isinstance(error, InputError) else AftermapError(f"{error} To do without, add --skip {role}.")


def _area_part(region: _Region) -> Part:
    def write(target: Path) -> Written:
        feature = {"type": "Feature", "properties": {"name": region.name}, "geometry": region.area.__geo_interface__}
        write_json(target, {"type": "FeatureCollection", "features": [feature]})
        return Written(True)

    return Part(
        file="area.geojson",
        title="The area asked for",
        stated={"role": "area"},
        terms=region.terms,
        origin=region.origin | {"wkb_sha256": hashlib.sha256(region.area.wkb).hexdigest()},
        measure=lambda: 0,
        write=write,
    )
