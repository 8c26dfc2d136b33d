"""Everything that an event's layers can tell, as a report."""

import os

from aftermap.api.agents import open_chosen, split_settings
from aftermap.api.comparing import compared, read_earlier
from aftermap.api.context import Settings, announce, event_warnings, executor_for, on_its_scheduler
from aftermap.api.loading import Data, Layers, load
from aftermap.api.results import Assessment
from aftermap.api.saving import SUMMARY_FILE, left_over, output_folder, saving, staged
from aftermap.api.summarising import scene_of, summarise, unused_layers
from aftermap.core.files import write_json
from aftermap.llm.model import Model, ProviderError
from aftermap.plans.evidence import Evidence
from aftermap.reports.changes import comparison_warnings
from aftermap.reports.summary import ModelProse, Summary
from aftermap.workflows.assessment import assessment_plan


@on_its_scheduler
def assess(
    *data: Data,
    layers: Layers = None,
    settings: Settings = None,
    out: str | os.PathLike[str] | None = None,
    since: str | os.PathLike[str] | None = None,
    model: str | None = None,
    scheduler: str | None = None,
) -> Assessment:
    """Compute every figure that the layers allow. With `out`, also write the summary, evidence, layers and report.

    `since` is the folder of an earlier assessment to compare with. `model` is a language model to write the highlights.
    """
    earlier = read_earlier(since) if since is not None else None
    own, settings = split_settings(settings or {}, model)
    writer = open_chosen(model, own) if model else None
    announce("Reading layers")
    event = load(*data, layers=layers)
    folder = output_folder(out, event) if out is not None else None
    hazard = settings.pop("hazard", None)
    executor = executor_for(event, settings)
    assessing = assessment_plan(event, executor.check, hazard=hazard)
    run = executor.run(assessing.plan)
    summary = summarise(run, [*assessing.warnings, *event_warnings(event), *unused_layers(run, event)])
    if earlier:
        summary.since = compared(earlier, summary, run)
        summary.warnings += comparison_warnings(summary.since)
    if writer:
        _add_highlights(summary, run.evidence, writer)
    if folder:
        from aftermap.reports.outputs import write_outputs

        scene = scene_of(run, event)
        with saving(folder, run.evidence) as staging:
            write_outputs(staging, scene, summary, run.evidence, announce)
            summary.warnings += left_over(folder, (SUMMARY_FILE, *staged(staging)))
            write_json(staging / SUMMARY_FILE, summary.model_dump(mode="json"))
    return Assessment(summary.model_dump(mode="json"), run)


def _add_highlights(summary: Summary, evidence: Evidence, model: Model) -> None:
    from aftermap.agents.reporting import ProseError, write_highlights
    from aftermap.reports.prose import facts_of

    announce("Writing the highlights")
    try:
        lines = write_highlights(model, summary.hazard, facts_of(summary, evidence))
    except (ProseError, ProviderError) as error:
        summary.warnings.append(f"The highlights come from templates, not from {model.name}. {error}")
    else:
        summary.prose = ModelProse(model=model.name, highlights=lines)
