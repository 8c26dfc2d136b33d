"""Forest loss from Hansen masks, Sentinel-2 indices and Sentinel-1 backscatter."""

from aftermap.benchmarks.geodisaster.families.deforestation.hansen import quality_report

__all__ = ["quality_report"]
