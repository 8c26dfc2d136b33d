"""Taking from GDAL and PROJ, for the rest of the process, the means to follow a file to somewhere else."""

import os
import warnings

# Formats that hold their own features. The others may name further files, services or commands.
_FEATURE_DRIVERS = {
    *("ESRI Shapefile", "GeoJSON", "GeoJSONSeq", "ESRIJSON", "TopoJSON", "GPKG", "FlatGeobuf", "KML", "LIBKML"),
    *("GPX", "OSM", "OpenFileGDB", "MEM", "Memory"),
}
# curl gives up on a proxy of an unknown scheme before it looks up or connects to anything.
_NO_NETWORK = "refused://network"


def restrict_libraries() -> None:
    for name in ("no_proxy", "NO_PROXY"):
        os.environ.pop(name, None)
    os.environ.update(
        GDAL_HTTP_PROXY=_NO_NETWORK,
        GDAL_HTTPS_PROXY=_NO_NETWORK,
        CPL_VSIL_CURL_ALLOWED_FILENAME="none",
        GDAL_VRT_ENABLE_PYTHON="NO",
        PROJ_NETWORK="OFF",
    )
    import pyogrio
    import pyproj.network
    from pyogrio._ogr import _register_drivers

    pyproj.network.set_network_enabled(False)  # type: ignore[attr-defined]
    # pyogrio cannot be told which drivers may open a file, so the others are unloaded.
    pyogrio.set_gdal_config_options({"GDAL_SKIP": ",".join(set(pyogrio.list_drivers()) - _FEATURE_DRIVERS)})
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        _register_drivers()
    if left := set(pyogrio.list_drivers()) - _FEATURE_DRIVERS:
        raise RuntimeError(f"GDAL's drivers {sorted(left)} cannot be unloaded, so reading cannot be confined")
