"""The colours of classes. Those that must be told apart differ in lightness as well as hue, for colour-blind readers
and grey printers; the tests hold them to that."""

import numpy as np

EXPOSED, DARK = "#9c1136", "#26313c"
NOT_EXPOSED, UNKNOWN = "#b4b1ab", "#8672b4"
# Least to worst, ever darker.
WATER_RAMP = ("#bfe2f6", "#86c1ea", "#4d9bd9", "#236db8")
OTHER_RAMP = ("#fdf0b0", "#f7bd5c", "#dd7a3a", "#8c4526")
ZONE_RAMP = ("#fbdc9a", "#f5ab62", "#e3703f", "#b63a3a", "#6f1535")
NONE_IN_ZONE = "#ffffff"
# Both scales have four grades.
GRADES = ("#d5efe6", "#f0b429", "#dd5a12", "#7a0c2e")
UNGRADED = "#a394d0"
PERMANENT_WATER = "#1d3f57"
CHANGE = {"persistent": "#4d9bd9", "receded": "#f3d48a", "new": "#7a0c2e"}
ACCESS = {"connected": "#93cdb8", "never_connected": "#523d8a", "cut_off": "#e04a0c"}
EXPOSED_ROAD, CLOSED_ROAD, ROUTE = "#f58a07", "#14181d", "#c2188f"
VEIL, HATCH = "#c9c6c0", "#8b8880"


def blend(ramp: tuple[str, ...], position: float) -> str:
    """The colour at a position from 0 to 1."""
    channels = np.array([list(bytes.fromhex(colour[1:])) for colour in ramp]).T
    return "#" + bytes(round(np.interp(position, np.linspace(0, 1, len(ramp)), x)) for x in channels).hex()
