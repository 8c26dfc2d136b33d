"""Wildfire, forest loss, urban growth, drought and air pollution: four questions each, on prepared rasters."""
