"""A city's flood figures by zone, as an analyst writes them with rasterstats, geopandas and networkx."""

import json
import sys
from pathlib import Path

import geopandas as gpd
import networkx as nx
import numpy as np
import pandas as pd
import rasterio
import rasterio.features
import rasterio.warp
from rasterstats import zonal_stats
from scipy.spatial import KDTree
from shapely.geometry import shape


def main(folder: Path) -> None:
    with rasterio.open(folder / "flood.tif") as source:
        wet, transform, crs = (source.read(1) == 1).astype("uint8"), source.transform, source.crs
    zones, buildings, roads, clinics = (
        gpd.read_file(folder / f"{name}.gpkg").to_crs(crs) for name in ("zones", "buildings", "roads", "facilities")
    )
    zones = zones[["code", "geometry"]]
    table, total = pd.DataFrame(index=zones["code"]), {}

    def by_zone(figure: str, points: gpd.GeoSeries, amounts: object) -> None:
        rows = gpd.GeoDataFrame({"amount": amounts}, geometry=points, index=points.index).reset_index(drop=True)
        table[figure] = rows.sjoin(zones, predicate="within").groupby("code")["amount"].sum()
        total[figure] = float(rows["amount"].sum())

    km2 = abs(transform.a * transform.e) / 1e6
    sums = zonal_stats(zones, wet, affine=transform, stats="sum", nodata=255)
    table["affected_area_km2"] = [x["sum"] * km2 for x in sums]
    total["affected_area_km2"] = float(wet.sum() * km2)

    with rasterio.open(folder / "population.tif") as source:
        people, cells, degrees = source.read(1, masked=True).filled(0), source.transform, source.crs
    share = np.zeros_like(people)
    grids = {"src_transform": transform, "src_crs": crs, "dst_transform": cells, "dst_crs": degrees}
    rasterio.warp.reproject(wet, share, **grids, resampling=rasterio.warp.Resampling.average)
    sums = zonal_stats(zones.to_crs(degrees), people * share, affine=cells, stats="sum", nodata=-1)
    table["people_exposed"], total["people_exposed"] = [x["sum"] for x in sums], float((people * share).sum())

    outlines = rasterio.features.shapes(wet, mask=wet == 1, transform=transform)
    flood = gpd.GeoDataFrame(geometry=[shape(outline) for outline, _ in outlines], crs=crs)
    by_zone("buildings_exposed", buildings.loc[buildings.sjoin(flood).index.unique()].centroid, 1)

    # Overlaying the roads would take far longer than all the rest, so their length is sampled in the mask.
    ground = roads[roads["bridge"] != "yes"]
    closed = ground.loc[flood.sjoin(ground)["index_right"].unique()]
    steps = np.ceil(closed.length / 10).astype(int)
    samples = closed.loc[closed.index.repeat(steps)]
    along = (samples.groupby(level=0).cumcount() + 0.5) / steps.loc[samples.index]
    points = samples.interpolate(along.to_numpy(), normalized=True)
    at = np.clip(rasterio.transform.rowcol(transform, points.x, points.y), 0, np.array(wet.shape)[:, None] - 1)
    under = wet[at[0], at[1]] == 1
    by_zone("road_km_exposed", points[under], (closed.length / steps / 1000).loc[samples.index].to_numpy()[under])

    graph = nx.DiGraph()
    for line, one_way, shut in zip(roads.geometry, roads["oneway"], roads.index.isin(closed.index), strict=True):
        start, *_, end = line.coords
        graph.add_edge(start, end, closed=shut)
        if one_way != "yes":
            graph.add_edge(end, start, closed=shut)
    nodes = list(graph)
    nearest = KDTree(nodes)

    def connected(destinations: gpd.GeoDataFrame) -> np.ndarray:
        ends = {nodes[at] for at in nearest.query(destinations.get_coordinates())[1]}
        reached = nx.multi_source_dijkstra_path_length(graph.reverse(copy=False), ends) if ends else {}
        return np.array([node in reached for node in nodes])

    before = connected(clinics)
    graph.remove_edges_from([(a, b) for a, b, shut in graph.edges(data="closed") if shut])
    after = connected(clinics.drop(clinics.sjoin(flood).index))
    rows, columns = np.nonzero(people)
    homes = gpd.GeoSeries.from_xy(*rasterio.transform.xy(cells, rows, columns), crs=degrees).to_crs(crs)
    cut = (before & ~after)[nearest.query(homes.get_coordinates())[1]]
    by_zone("people_cut_off", homes[cut], people[rows, columns][cut].astype(float))
    print(json.dumps({"totals": total, "by_zone": table.fillna(0).to_dict()}))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
