"""What the two kinds of RenderMap share."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from aftermap.benchmarks.geodisaster.calls import Call, Result
from aftermap.benchmarks.geodisaster.handles import Refusal
from aftermap.core.arrays import Bools, Floats
from aftermap.core.files import atomic_path, hash_file, write_json

Colour = tuple[int, int, int]


def chosen_layers(call: Call, names: Sequence[str], *, omitted: bool) -> dict[str, bool]:
    given = call.args.get("layers") or {}
    if unknown := sorted(set(given) - set(names)):
        raise Refusal(f"unsupported layer {unknown[0]!r}; use {', '.join(names)}.", "invalid_enum")
    if not all(isinstance(value, bool) for value in given.values()):
        raise Refusal("each layer must be true or false.")
    return {name: given.get(name, omitted) for name in names}


def stretched(band: Floats, valid: Bools) -> NDArray[np.uint8]:
    """The 2nd percentile is black and the 98th white. What is not valid is black."""
    grey = np.zeros(band.shape, np.uint8)
    if valid.any():
        low, high = np.percentile(band[valid], (2, 98))
        grey[valid] = np.clip((band[valid] - low) / ((high - low) or 1), 0, 1) * 255
    return grey


def tint(pixels: NDArray[np.uint8], where: Bools, colour: Colour, opacity: float) -> None:
    pixels[where] = pixels[where] * (1 - opacity) + np.multiply(colour, opacity)


def publish(call: Call, picture: Image.Image, receipt: Result, name: str, manifest_name: str) -> Result:
    path, manifest = call.files.artifact(name), call.files.artifact(manifest_name)
    with atomic_path(path) as partial:
        picture.save(partial, compress_level=1)
    receipt = receipt | {"image_bytes": path.stat().st_size, "image_sha256": hash_file(path)}
    write_json(manifest, receipt)
    return {
        "style": call.args.get("style"),
        "layers": call.args.get("layers"),
        "image_path": str(path),
        "render_manifest_path": str(manifest),
        "render_validation": receipt,
        "artifact": "<image>",
        "exists": True,
        "render_provenance": "Drawn in this episode from the declared inputs; no prepared picture was used.",
    }
