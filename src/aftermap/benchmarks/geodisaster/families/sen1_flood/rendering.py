"""RenderMap: the flood mask over the radar chip."""

from pathlib import Path

import numpy as np
from PIL import Image
from scipy import ndimage

from aftermap.benchmarks.geodisaster.calls import Call, Result, handles
from aftermap.benchmarks.geodisaster.families.pictures import chosen_layers, publish, stretched, tint
from aftermap.benchmarks.geodisaster.families.sen1_flood.mapping import mapped, require_choice
from aftermap.benchmarks.geodisaster.families.sen1_flood.masks import known_water
from aftermap.benchmarks.geodisaster.handles import Refusal
from aftermap.core.files import hash_file

_LAYERS = ("sar", "flood_mask", "components", "grid", "jrc")


@handles("RenderMap", "sen1_flood")
def render_map(call: Call) -> Result:
    require_choice("style", call.args.get("style"), ("flood_diagnostic",))
    layers = chosen_layers(call, _LAYERS, omitted=False)
    if not any(layers.values()):
        raise Refusal("at least one layer must be true.")
    prediction, report = mapped(call)
    flood, nothing = prediction.flood, np.zeros_like(prediction.flood)
    base = np.repeat(stretched(prediction.first_band, prediction.valid)[..., None], 3, axis=2)
    pixels = base.copy() if layers["sar"] else np.zeros_like(base)
    water = known_water(call, prediction)[0] & ~flood if layers["jrc"] else nothing
    outline = flood & ~ndimage.binary_erosion(flood, border_value=1) if layers["components"] else nothing
    tint(pixels, flood if layers["flood_mask"] else nothing, (0, 255, 255), 0.65)
    tint(pixels, water, (40, 80, 255), 0.45)
    pixels[outline] = (255, 0, 255)
    if layers["grid"]:
        quarters = np.arange(1, 4)
        pixels[quarters * flood.shape[0] // 4] = pixels[:, quarters * flood.shape[1] // 4] = 255
    receipt = {
        "current_work_handle": call.work.handle,
        "requested_layers": layers,
        "rendered_layers": sorted(filter(layers.get, layers)),
        "prepared_overlay_used": False,
        "changed_pixels_from_sar_base": int((pixels != base).any(axis=2).sum()),
        "predicted_flood_pixels": report["computed_flood_pixel_count"],
        "component_count": report["component_count"],
        "component_boundary_pixels": int(outline.sum()),
        "jrc_pixels_rendered": int(water.sum()),
        "prediction_mask_path": report["mask_path"],
        "prediction_mask_sha256": hash_file(Path(report["mask_path"])),
        "source_s1_path": report["prediction_source_path"],
    }
    names = "sentinel1_prediction_overlay.png", "sentinel1_prediction_render_manifest.json"
    return publish(call, Image.fromarray(pixels), receipt, *names) | {"visualization_generated": True}
