"""Where a tool behaves otherwise inside `tool.loop`. These decide whether a loop gives records or one error."""

# The loop lives in the analysis server, which imports only these.
REACHABLE_SERVERS = ("analysis", "calculate", "perception")
# Their functions are named otherwise than their aliases.
DOTTED_ONLY = ("vec.build_graph", "vec.nearest", "vec.graph_shortest_path", "vec.road_centerline_extraction")
# They run without their error handler, so one failure ends the whole loop.
UNPROTECTED = (
    "ras.sample_point",
    "ras.sample_points",
    "mask.compose_multiclass",
    "vec.centroid",
    "vec.filter_by_distance",
)
# In a loop, each round of `mask.compose_multiclass` overwrites this file unless it gives an `output_name`.
COMPOSED_MASK = "composed_mask.tif"
