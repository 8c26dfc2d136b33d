"""Choosing Sentinel-1 and Sentinel-2 passes before and after a disaster."""

import re
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import timedelta
from typing import Any

import shapely

from aftermap.core.arrays import Geometry
from aftermap.core.text import counted
from aftermap.sources.fetching.catalogue import Item, search
from aftermap.sources.fetching.request import Found, Part, Period, Request
from aftermap.sources.fetching.services import endpoint, sentinel_terms
from aftermap.sources.fetching.tokens import Tokens
from aftermap.sources.fetching.web import Web
from aftermap.sources.fetching.windows import Cutting

_POLARISATIONS = ("vv", "vh", "hh", "hv")
_OPTICAL_BANDS = ("B02", "B03", "B04", "B08", "B11", "B12", "SCL")
# Frames of one pass follow each other within minutes, also across midnight.
_ONE_PASS = timedelta(minutes=30)
# Passes whose shares of the area differ by less than this fraction are equally good: the nearest in time wins.
_AS_GOOD = 0.05
_WHOLE = 0.99
# For the speckle filter at the area's edge.
_MARGIN_KM = 0.1
_MISSIONS = {"sar": "Sentinel-1", "optical": "Sentinel-2"}


@dataclass(frozen=True)
class _Pass:
    # What its frames have in common.
    kind: Any
    frames: tuple[Item, ...]
    footprint: Geometry
    # Of the area: what the footprint covers, and that less the cloud expected.
    covered: float
    clear: float

    @property
    def start(self) -> Any:
        return min(frame.time for frame in self.frames)

    @property
    def day(self) -> str:
        return self.start.date().isoformat()


def radar(web: Web, request: Request) -> Found:
    """A pair is of one relative orbit and direction: seen from another, the same ground has another brightness."""
    before, after, notes = _passes(web, request, "sentinel-1-rtc", _radar_kind)
    if not after:
        return Found(warnings=[_nothing("Sentinel-1 RTC scene", request.after), *notes])
    pairs = [(late, early) for late in after for early in reversed(before) if early.kind == late.kind]
    pairs = [pair for pair in pairs if request.share(pair[0].footprint & pair[1].footprint) > 0]
    if pairs:
        chosen = _first_good(pairs, lambda pair: request.share(pair[0].footprint & pair[1].footprint))
        fullest = _first_good(after, lambda each: each.covered)
        if fullest.start < chosen[0].start or fullest.covered > chosen[0].covered + _AS_GOOD:
            notes.append(
                f"Sentinel-1 also passed on {fullest.day}, over {fullest.covered:.0%} of the area, but that orbit has "
                f"no match in {request.before}. Widen --before to use it."
            )
    else:
        chosen = (_first_good(after, lambda each: each.covered),)
        notes.append(
            f"No Sentinel-1 scene of the same orbit lies in {request.before}, so there is no image before, and rivers "
            "and lakes will count as flood. Widen --before."
        )
    tokens, parts = Tokens(web), []
    for each in chosen:
        orbit, direction, bands = each.kind
        cutting = _cutting(web, request, tokens, each, {band.upper(): band for band in bands}, "float32", -32768)
        about = {"collection": "sentinel-1-rtc", "relative_orbit": orbit, "direction": direction}
        parts.append(_part("sar", each, cutting, {"unit": "linear power"}, about))
    return _found("sar", request, chosen, parts, notes)


def optical(web: Web, request: Request) -> Found:
    before, after, notes = _passes(web, request, "sentinel-2-l2a", _optical_offset, request.max_cloud)
    what = f"Sentinel-2 scene with at most {request.max_cloud:g}% cloud"
    if not after:
        return Found(warnings=[_nothing(what, request.after) + " --max-cloud allows more.", *notes])
    chosen = [_first_good(passes, lambda each: each.clear) for passes in (after, before[::-1]) if passes]
    if not before:
        notes.append(f"No {what} lies in {request.before}, so there is no image before. Widen --before.")
    tokens, parts = Tokens(web), []
    for each in chosen:
        cutting = _cutting(web, request, tokens, each, {band: band for band in _OPTICAL_BANDS}, "uint16", 0)
        stated = {"bands": list(_OPTICAL_BANDS), "scale": 0.0001, "offset": each.kind[0]}
        about = {"collection": "sentinel-2-l2a", "processing_baselines": sorted({_baseline(x) for x in each.frames})}
        parts.append(_part("optical", each, cutting, stated, about | {"cloud_percent": max(map(_cloud, each.frames))}))
    return _found("optical", request, chosen, parts, notes)


def _radar_kind(item: Item) -> Hashable:
    orbit, direction = (item.properties.get(f"sat:{key}") for key in ("relative_orbit", "orbit_state"))
    bands = tuple(band for band in _POLARISATIONS if band in item.hrefs)
    return (orbit, direction, bands) if orbit and direction and bands else None


def _optical_offset(item: Item) -> Hashable:
    """The Planetary Computer leaves in the 1000 that baseline 04.00 added to each count."""
    if not (baseline := _baseline(item)) or not all(band in item.hrefs for band in _OPTICAL_BANDS):
        return None
    return (-0.1 if float(baseline) >= 4 else 0.0,)


def _baseline(item: Item) -> str:
    if stated := re.fullmatch(r"\d\d?\.\d\d?", str(item.properties.get("s2:processing_baseline"))):
        return stated[0]
    named = re.search(r"_N(\d\d)(\d\d)_", f"{item.properties.get('s2:product_uri')} {item.id}")
    return f"{named[1]}.{named[2]}" if named else ""


def _cloud(item: Item) -> float:
    cloud = item.properties.get("eo:cloud_cover")
    return float(cloud) if isinstance(cloud, int | float) else 0.0


def _passes(
    web: Web, request: Request, collection: str, kind_of: Callable[[Item], Hashable], max_cloud: float = 100
) -> tuple[list[_Pass], list[_Pass], list[str]]:
    """Those before and those after, earliest first."""
    found, unusable = [], 0
    for period in (request.before, request.after):
        groups: dict[Hashable, list[list[Item]]] = {}
        items = search(web, f"{endpoint('PLANETARY')}/stac/v1", collection, request.box(), period)
        for item in sorted(items, key=lambda each: (each.time, each.id)):
            if (kind := kind_of(item)) is None:
                unusable += 1
            elif request.share(item.footprint) > 0:
                runs = groups.setdefault(kind, [])
                if not runs or item.time - runs[-1][-1].time > _ONE_PASS:
                    runs.append([])
                runs[-1].append(item)
        passes = [_pass(kind, run, request) for kind, runs in groups.items() for run in runs]
        passes = [each for each in passes if 1 - each.clear / each.covered <= max_cloud / 100 + 1e-9]
        found.append(sorted(passes, key=lambda each: each.start))
    note = f"Passed over {counted(unusable, 'item')} of {collection} without a band, an orbit or a processing baseline."
    return found[0], found[1], [note] if unusable else []


def _pass(kind: Hashable, items: list[Item], request: Request) -> _Pass:
    """Without the frames that add no ground, such as a second processing of the same one."""
    frames, footprint, covered, clear = list[Item](), shapely.Polygon(), 0.0, 0.0
    for item in sorted(items, key=lambda each: (round(request.share(each.footprint), 6), each.id), reverse=True):
        if (added := request.share(footprint | item.footprint) - covered) > 1e-9 or not frames:
            frames.append(item)
            footprint, covered = footprint | item.footprint, covered + added
            clear += added * (1 - _cloud(item) / 100)
    return _Pass(kind, tuple(frames), footprint, covered, clear)


def _first_good(options: Sequence[Any], merit: Callable[[Any], float]) -> Any:
    best = max(map(merit, options))
    return next(each for each in options if merit(each) >= best * (1 - _AS_GOOD))


def _nothing(what: str, period: Period) -> str:
    return f"No {what} covers the area in {period}. A new one may take days to appear; --until looks further."


def _cutting(
    web: Web, request: Request, tokens: Tokens, chosen: _Pass, assets: Mapping[str, str], dtype: str, nodata: float
) -> Cutting:
    bands = {band: [frame.hrefs[asset] for frame in chosen.frames] for band, asset in assets.items()}
    box = request.box(_MARGIN_KM)
    return Cutting(web=web, box=box, scratch=request.scratch, bands=bands, dtype=dtype, nodata=nodata, tokens=tokens)


def _part(role: str, chosen: _Pass, cutting: Cutting, stated: Mapping[str, Any], about: Mapping[str, Any]) -> Part:
    acquired = {"acquired": chosen.start.isoformat(), "items": [frame.id for frame in chosen.frames]}
    return Part(
        file=f"{role}_{chosen.day}.tif",
        title=f"{_MISSIONS[role]}, {chosen.start:%Y-%m-%d %H:%M} UTC, {counted(len(chosen.frames), 'frame')}",
        stated={"role": role, "date": chosen.day, **stated},
        terms=sentinel_terms(role, chosen.day),
        origin={**about, **acquired, **cutting.origin()},
        measure=cutting.measure,
        write=cutting.write,
    )


def _found(role: str, request: Request, chosen: Sequence[_Pass], parts: list[Part], notes: list[str]) -> Found:
    """The pass after the disaster comes first."""
    mission, after = _MISSIONS[role], chosen[0]
    if after.start.date() == request.after.first:
        notes.append(
            f"{mission} passed at {after.start:%H:%M} UTC on the first day, perhaps before the disaster. If so, give "
            "the next day as --date, and dry days as --before."
        )
    notes += [f"{mission} on {x.day} covers only {x.covered:.0%} of the area." for x in chosen if x.covered < _WHOLE]
    return Found([parts[0], *(replace(part, needs=parts[0].file) for part in parts[1:])], notes)
