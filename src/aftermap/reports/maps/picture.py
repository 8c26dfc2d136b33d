"""A drawn map, and its encodings."""

import io
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image

from aftermap.core.files import atomic_path

# Of a palette's 256 colours, these are the picture's commonest, kept exactly.
_EXACT_COLOURS = 96


@dataclass(frozen=True, eq=False)
class Picture:
    image: Image.Image
    warnings: tuple[str, ...] = ()

    @classmethod
    def of(cls, figure: Figure, warnings: list[str]) -> "Picture":
        canvas = FigureCanvasAgg(figure)
        canvas.draw()
        return cls(Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB"), tuple(warnings))

    def png(self, *, palette: bool = False) -> bytes:
        """With `palette`, in 256 colours: a third of the size, and as good unless there is imagery."""
        stream = io.BytesIO()
        (_in_palette(self.image) if palette else self.image).save(stream, "PNG")
        return stream.getvalue()

    def jpeg(self, most_bytes: int) -> bytes:
        """At the best quality that fits, if any does."""
        for quality in (88, 75, 60, 40):
            stream = io.BytesIO()
            self.image.save(stream, "JPEG", quality=quality, subsampling=0 if quality > 60 else 2)
            if stream.tell() <= most_bytes:
                break
        return stream.getvalue()

    def save(self, path: Path) -> None:
        """As a PNG file."""
        with atomic_path(path) as unfinished:
            unfinished.write_bytes(self.png())


def _in_palette(image: Image.Image) -> Image.Image:
    """Quantising alone would merge pale colours that the legend tells apart."""
    rest = 256 - _EXACT_COLOURS
    rough = image.quantize(rest, method=Image.Quantize.FASTOCTREE, dither=Image.Dither.NONE)
    packed = np.asarray(image.convert("RGBX")).view("<u4")[..., 0] & 0xFFFFFF
    colours, counts = np.unique(packed[::3, ::3], return_counts=True)
    common = colours[np.argsort(-counts, kind="stable")[:_EXACT_COLOURS]].astype("<u4")
    index_of = np.zeros(2**24, dtype=np.uint8)
    index_of[common] = rest + np.arange(len(common))
    exact = index_of[packed]
    result = Image.fromarray(np.where(exact > 0, exact, np.asarray(rough)))
    approximate = bytes(rough.getpalette() or []).ljust(3 * rest, b"\0")[: 3 * rest]
    result.putpalette(approximate + common.view(np.uint8).reshape(-1, 4)[:, :3].tobytes())
    return result
