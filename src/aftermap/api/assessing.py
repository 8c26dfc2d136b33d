"""Everything that an event's layers can tell, as a report."""

import os

from aftermap.api.context import Settings, announce, event_warnings, executor_for
from aftermap.api.loading import Data, Layers, load
from aftermap.api.results import Assessment
from aftermap.api.saving import LAYERS_FILE, REPORT_FILE, SUMMARY_FILE, left_over, output_folder, saving
from aftermap.api.summarising import scene_of, summarise, unused_layers
from aftermap.core.files import write_json
from aftermap.workflows.assessment import assessment_plan


def assess(
    *data: Data, layers: Layers = None, settings: Settings = None, out: str | os.PathLike[str] | None = None
) -> Assessment:
    """Compute every figure that the layers allow. With `out`, also write the summary, evidence, layers and report."""
    announce("Reading layers")
    event = load(*data, layers=layers)
    folder = output_folder(out, event) if out is not None else None
    settings = dict(settings or {})
    hazard = settings.pop("hazard", None)
    executor = executor_for(event, settings)
    assessing = assessment_plan(event, executor.check, hazard=hazard)
    run = executor.run(assessing.plan)
    summary = summarise(run, [*assessing.warnings, *event_warnings(event), *unused_layers(run, event)])
    if folder:
        from aftermap.reports.geopackage import write_geopackage
        from aftermap.reports.report import write_report

        scene = scene_of(run, event)
        summary.warnings += left_over(folder, (SUMMARY_FILE, REPORT_FILE, LAYERS_FILE))
        with saving(folder, run.evidence) as staging:
            announce("Writing the report")
            summary.warnings += write_report(staging / REPORT_FILE, summary, run.evidence, scene)
            announce("Writing the layers")
            write_geopackage(staging / LAYERS_FILE, scene)
            write_json(staging / SUMMARY_FILE, summary.model_dump(mode="json"))
    return Assessment(summary.model_dump(mode="json"), run)
