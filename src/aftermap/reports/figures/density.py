"""A density surface and its points, over an image or on their own axes."""

import numpy as np
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Colormap, ListedColormap, Normalize
from PIL import Image

from aftermap.reports.figures.sheet import Sheet
from aftermap.reports.maps.page import Box
from aftermap.reports.maps.picture import Picture

_HEIGHT = 900


def density_map(
    nodes: np.ndarray,
    density: np.ndarray,
    points: np.ndarray,
    colours: Colormap,
    *,
    title: str,
    image: Image.Image | None = None,
    downwards: bool = False,
    note: str = "",
) -> Picture:
    """`nodes` and `points` have x and y on their first axis. With an image, they are its columns and rows."""
    sheet = Sheet(1000)
    top = sheet.title(title)
    axes = sheet.axes(Box(90, top, 770, 770), _HEIGHT)
    if image:
        small = image.copy()
        small.thumbnail((1600, 1600))
        axes.imshow(np.asarray(small), extent=(0, image.width, image.height, 0))
        # Where there is next to nothing, the ground shows through.
        shades = colours(np.linspace(0, 1, 256))
        shades[:, 3] = np.minimum(np.linspace(0, 1.5, 256), 0.6)
        colours = ListedColormap(shades)
    scale = Normalize(0, 1)
    axes.pcolormesh(*nodes, density / (density.max() or 1), cmap=colours, norm=scale, shading="nearest")
    axes.scatter(
        points[0], points[1], s=14 if points.shape[1] < 1000 else 3, c="cyan", edgecolors="black", linewidths=0.4
    )
    if image:
        axes.set(xlim=(0, image.width), ylim=(image.height, 0))
    elif downwards:
        axes.invert_yaxis()
    axes.set_aspect("equal", adjustable="box" if image else "datalim")
    axes.ticklabel_format(useOffset=False, style="plain")
    axes.locator_params(nbins=6)
    axes.tick_params(labelsize=12)
    bar = sheet.page.figure.colorbar(ScalarMappable(scale, colours), sheet.axes(Box(885, top, 22, 770), _HEIGHT))
    bar.set_label("Density, as a share of the peak", size=14)
    bar.ax.tick_params(labelsize=12)
    sheet.note(_HEIGHT - 34, note)
    return sheet.finish(_HEIGHT)
