"""The family's 20 chains, and the template baseline's choice among them."""

import json
import re
from copy import deepcopy

from aftermap.benchmarks.geodisaster.families.multi_hazard.domains import DOMAINS, Domain
from aftermap.benchmarks.geodisaster.families.steps import Chain, step
from aftermap.benchmarks.geodisaster.records import Task

_HAZARD, _SOURCES, _EXPOSURE = "hazard_stack_1", "agreement_sources_1", "exposure_layers_1"
_DOMAIN_CUES = {
    "air_pollution": r"\bno[2₂]|pollut",
    "drought": r"drought|\bspi\b|rainfall|driest|same.season|z.score",
    "urban_expansion": r"built|urban|ndbi",
    "wildfire": r"burn|fire|dnbr",
    "deforestation": r"forest|\bloss\b",
}
_AGREEMENT_CUE = r"agree|similar|\bthree\b|same places"
_EXPOSURE_CUE = r"highway|school|people|population"
_CLASS_CUE = r"dominan|covers? (the )?(most|largest)|most common|largest (share|fraction)"
_CLASS_CUE += r"|\bwhich\b[^.?]*(class|quartile|sever)"


def _chains(domain: Domain) -> dict[str, Chain]:
    read = step("ReadData", input=_HAZARD, role=domain.name, time="event")
    prepare = step("PrepareScene", inputs={"hazard": "scene_1"}, mode=domain.mode)
    compare = {"sources": "all", "criterion": domain.criterion, **domain.thresholds}
    return {
        "A": [read, prepare, step("ComputeStats", work="work_1", metrics={domain.metric: True}, region="aoi")],
        "B": [read, prepare, step("ScoreHazard", work="work_1", hazard=domain.name, scale=domain.scale)],
        "C": [
            read,
            step("ReadData", input=_SOURCES, role=domain.name, options={"sources": "all"}),
            step("PrepareScene", inputs={"hazard": "scene_1", "sources": "scene_2"}, mode="multisource_hazard"),
            step("CompareSources", work="work_1", compare=compare),
        ],
        "D": [
            read,
            step("ReadData", input=_EXPOSURE, role=domain.exposure_role),
            step("PrepareScene", inputs={"hazard": "scene_1", "exposure": "scene_2"}, mode=f"{domain.mode}_exposure"),
            step("ScoreHazard", work="work_1", hazard=domain.name, scale="impact_footprint"),
            step("EstimateExposure", work="score_1", exposure=domain.exposure, metrics=dict(domain.exposure_metrics)),
        ],
    }


CHAINS = {
    f"multi_hazard/{name}/{letter}": chain
    for name, domain in DOMAINS.items()
    for letter, chain in _chains(domain).items()
}


def chain_for(task: Task) -> Chain | None:
    if _HAZARD not in task.cards or (domain := _domain(task)) is None:
        return None
    return deepcopy(CHAINS[f"multi_hazard/{domain}/{_letter(task)}"])


def _domain(task: Task) -> str | None:
    card = task.cards[_HAZARD]
    stated = [(card.get("metadata") or {}).get("domain"), card.get("role")]
    stated += re.findall(r"multi_hazard/(\w+)/", json.dumps(card.get("paths")))
    stated += [name for name, cue in _DOMAIN_CUES.items() if re.search(cue, task.question, re.IGNORECASE)]
    return next((str(name) for name in stated if name in DOMAINS), None)


def _letter(task: Task) -> str:
    # Released records keep only the inputs that their chain opens; a record with all three leaves it to the words.
    if (_SOURCES in task.cards) != (_EXPOSURE in task.cards):
        return "C" if _SOURCES in task.cards else "D"
    cues = {"C": _AGREEMENT_CUE, "D": _EXPOSURE_CUE} if _SOURCES in task.cards else {}
    cues["B"] = _CLASS_CUE
    return next((letter for letter, cue in cues.items() if re.search(cue, task.question, re.IGNORECASE)), "A")
