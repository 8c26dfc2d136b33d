"""Heights from the Copernicus DEM, and people from WorldPop."""

from collections.abc import Sequence
from contextlib import closing

import shapely

from aftermap.core.errors import AftermapError
from aftermap.core.text import counted, listing
from aftermap.sources.fetching.catalogue import search
from aftermap.sources.fetching.remote import Remote
from aftermap.sources.fetching.request import Found, Part, Request
from aftermap.sources.fetching.services import COPERNICUS_DEM, WORLDPOP, endpoint
from aftermap.sources.fetching.web import RefusedError, Web
from aftermap.sources.fetching.windows import Cutting

# Height above drainage needs the streams that run just outside the area.
_DEM_MARGIN_KM = 2
# The catalogue gives s3:// addresses. This bucket is open, and is read unsigned over HTTPS.
_OPEN_BUCKET = "s3://copernicus-dem-30m"
_FIRST_YEAR, _LAST_YEAR = 2015, 2030


def heights(web: Web, request: Request) -> Found:
    box = request.box(_DEM_MARGIN_KM)
    items = [x for x in search(web, endpoint("EARTH_SEARCH"), "cop-dem-glo-30", box) if "data" in x.hrefs]
    items.sort(key=lambda item: (-request.share(item.footprint), item.id))
    if not items or not request.share(items[0].footprint):
        return Found(warnings=["The Copernicus DEM has no tile for the area."])
    hrefs = [item.hrefs["data"].replace(f"{_OPEN_BUCKET}/", f"{endpoint('DEM')}/", 1) for item in items]
    cutting = Cutting(
        web=web, box=box, scratch=request.scratch, bands={"elevation": hrefs}, dtype="float32", nodata=-32767
    )
    part = Part(
        file="dem.tif",
        title=f"Copernicus DEM, {counted(len(items), 'tile')}",
        stated={"role": "dem"},
        terms=COPERNICUS_DEM,
        origin={"collection": "cop-dem-glo-30", "items": [item.id for item in items], **cutting.origin()},
        measure=cutting.measure,
        write=cutting.write,
    )
    covered = request.share(shapely.union_all([item.footprint for item in items]))
    return Found([part], [f"The Copernicus DEM covers only {covered:.0%} of the area."] if covered < 0.99 else [])


def population(web: Web, request: Request, countries: Sequence[str]) -> Found:
    """`countries` are three-letter ISO codes."""
    if not countries:
        return Found(warnings=["No country was found for the area, so there is no population. State --country."])
    asked = request.after.first.year
    year = min(max(asked, _FIRST_YEAR), _LAST_YEAR)
    root = f"{endpoint('WORLDPOP')}/GIS/Population/Global_2015_2030/R2025A/{year}"
    hrefs = {x: f"{root}/{x}/v1/100m/constrained/{x.lower()}_pop_{year}_CN_100m_R2025A_v1.tif" for x in countries}
    missing = [country for country, href in hrefs.items() if not _exists(web, href)]
    absent = f"WorldPop has no file for {listing(missing)} in {year}"
    if len(missing) == len(hrefs):
        return Found(warnings=[f"{absent}, so there is no population."])
    if missing:
        raise AftermapError(f"{absent}, and nobody would be counted there. To accept that, name the rest in --country.")
    cutting = Cutting(
        web=web,
        box=request.box(),
        scratch=request.scratch,
        bands={"population": list(hrefs.values())},
        dtype="float32",
        nodata=-99999,
        counts=True,
    )
    part = Part(
        file="population.tif",
        title=f"WorldPop {year}, {listing(countries)}",
        stated={"role": "population", "date": str(year)},
        terms=WORLDPOP,
        origin={"countries": list(countries), **cutting.origin()},
        measure=cutting.measure,
        write=cutting.write,
    )
    return Found([part], [f"WorldPop has no year {asked}, so people are those of {year}."] if year != asked else [])


def _exists(web: Web, href: str) -> bool:
    try:
        with closing(Remote(web, href, None, None)) as remote:
            remote.probe()
    except RefusedError as error:
        if error.status != 404:
            raise
        return False
    return True
