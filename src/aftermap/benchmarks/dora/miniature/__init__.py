"""A generated release in DORA's layout, small enough for tests and for trying the commands.

Its gold is arithmetic on the boxes that the scenes are drawn from. No tool takes part in making it.
"""

from aftermap.benchmarks.dora.miniature.writing import write_miniature

__all__ = ["write_miniature"]
