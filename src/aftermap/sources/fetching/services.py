"""Where each service is, and on what terms its data comes."""

import os
from typing import NamedTuple
from urllib.parse import urlsplit

from aftermap.core.errors import InputError

_DEFAULTS = {
    "PLANETARY": "https://planetarycomputer.microsoft.com/api",
    "EARTH_SEARCH": "https://earth-search.aws.element84.com/v1",
    "DEM": "https://copernicus-dem-30m.s3.amazonaws.com",
    "WORLDPOP": "https://data.worldpop.org",
    "OVERPASS": "https://overpass-api.de/api/interpreter",
    "NOMINATIM": "https://nominatim.openstreetmap.org",
}
VARIABLES = {service: f"AFTERMAP_{service}_URL" for service in _DEFAULTS}


class Terms(NamedTuple):
    credit: str
    licence: str


OPENSTREETMAP = Terms("© OpenStreetMap contributors, ODbL", "Open Database License 1.0")
WORLDPOP = Terms("WorldPop R2025A, constrained, CC BY 4.0", "CC BY 4.0")
COPERNICUS_DEM = Terms(
    "Copernicus DEM GLO-30, © DLR e.V. 2010-2014 and © Airbus Defence and Space GmbH 2014-2018, provided under "
    "Copernicus by the European Union and ESA",
    "Copernicus DEM licence for GLO-30 Public",
)


def sentinel_terms(role: str, day: str) -> Terms:
    credit = f"Contains modified Copernicus Sentinel data {day[:4]}"
    if role == "sar":
        return Terms(f"{credit}; Sentinel-1 RTC from Microsoft Planetary Computer, CC BY 4.0", "CC BY 4.0")
    return Terms(credit, "Copernicus Sentinel Data Legal Notice")


def endpoint(service: str) -> str:
    url = os.environ.get(VARIABLES[service], "").strip() or _DEFAULTS[service]
    if not is_web_address(url):
        raise InputError(f"{VARIABLES[service]}: must be an address that begins with https:// or http://.")
    return url.rstrip("/")


def is_web_address(url: str) -> bool:
    try:
        parts = urlsplit(url)
        return parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False


def public(url: str) -> str:
    """As it may be printed and stored: without a password or a query, where tokens travel."""
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"
