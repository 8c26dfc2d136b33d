"""Every file of an assessment. Those that spend their time in SQLite, GDAL or typst are written beside the others."""

import gc
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import copy_context
from pathlib import Path
from typing import Any

from aftermap.grid.threads import worker_count
from aftermap.layers.saved_runs import LAYERS_FILE, PDF_FILE, REPORT_FILE
from aftermap.plans.evidence import Evidence
from aftermap.plans.shedding import is_heavy, return_freed_memory
from aftermap.reports.atlas import illustrations
from aftermap.reports.composing import compose
from aftermap.reports.exports import write_tables
from aftermap.reports.exports.geopackage import layers_of, write_layers
from aftermap.reports.exports.rasters import write_rasters
from aftermap.reports.pdf import write_pdf
from aftermap.reports.report import write_report
from aftermap.reports.scene import Scene
from aftermap.reports.summary import Summary
from aftermap.reports.webmap.packing import web_map


def write_outputs(
    folder: Path, scene: Scene, summary: Summary, evidence: Evidence, announce: Callable[[str], None]
) -> None:
    """What could not be drawn or written is added to the summary's warnings."""
    layers = layers_of(scene, summary)
    heavy = any(map(is_heavy, layers.values()))

    def tidy() -> None:
        if heavy:
            # A drawn figure is a cycle, and holds its images until it is collected.
            gc.collect()
            return_freed_memory()

    tidy()
    # Layers in pixels are written under a filter of warnings, which threads would share.
    with _aside(worker_count() > 1 and not any(layer.frame.pixels for layer in layers.values())) as start:
        package = start(write_layers, folder / LAYERS_FILE, layers, scene.footprint)
        rasters = start(write_rasters, folder / "rasters", scene, synthetic=summary.synthetic)
        announce("Drawing the maps")
        pictures = illustrations(scene, summary)
        summary.warnings += dict.fromkeys(warning for picture in pictures for warning in picture.warnings)
        tidy()
        announce("Writing the report")
        document = compose(summary, evidence, pictures)
        pdf = start(write_pdf, folder / PDF_FILE, document)
        write_report(folder / REPORT_FILE, document, web_map(scene, summary))
        summary.warnings += pdf.result()
        announce("Writing the layers and tables")
        summary.warnings += [*write_tables(folder, summary, evidence, scene, pictures), *rasters.result()]
        package.result()


@contextmanager
def _aside(on_threads: bool) -> Iterator[Callable[..., Future[Any]]]:
    """Gives a way to start work on this machine. None is still running once the block has ended."""

    def start(work: Callable[..., Any], *arguments: Any, **keywords: Any) -> Future[Any]:
        if on_threads:
            return pool.submit(lambda context: context.run(work, *arguments, **keywords), copy_context())
        done = Future[Any]()
        done.set_result(work(*arguments, **keywords))
        return done

    with ThreadPoolExecutor(3, thread_name_prefix="aftermap-output") as pool:
        yield start
