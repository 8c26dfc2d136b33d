"""GeoJSON in bulk, with coordinates as they stand. Tables come out as GDAL would give them, several times sooner."""
