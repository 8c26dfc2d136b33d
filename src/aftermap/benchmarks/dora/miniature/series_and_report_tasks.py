"""The miniature's tasks of change over time and of reports, by dimension and scene."""

from aftermap.benchmarks.dora.miniature import scenes, steps
from aftermap.benchmarks.dora.miniature.scenes import CELL_M, FLOWS, cells_of
from aftermap.benchmarks.dora.miniature.steps import FIRST_MASK, GRADES, Object, earlier, graded, step, task, written

_AREAS = {phase: box.area_m2 for phase, box in FLOWS.items()}
_LARGEST_FIRST = sorted(_AREAS, key=lambda phase: -_AREAS[phase])


def change() -> dict[str, list[Object]]:
    peak = _LARGEST_FIRST[0]
    series = task(
        "What area does lava cover in each phase, in square metres? Rank the phases from the largest area down.",
        [
            *steps.measure_every_phase(),
            step(
                "tool.reduce",
                {"values": earlier("results", 0), "field": "last_obs.area_m2", "mode": "max"},
                best_value=_AREAS[peak],
                best_index=list(_AREAS).index(peak),
            ),
        ],
        {"area_by_phase_m2": "An object with the keys t1, t2 and t3.", "phases_by_area": "Names such as t1."},
        area_by_phase_m2=("scalar_dict", _AREAS),
        phases_by_area=("ranking_kendall", _LARGEST_FIRST),
        peak_phase=("exact_match", peak),
    )
    gain = _AREAS["t3"] - _AREAS["t1"]
    growth = task(
        "By how many square metres did the lava grow from phase t1 to phase t3?",
        [
            steps.map_lava("t1"),
            steps.measure(FIRST_MASK, (FLOWS["t1"],), [255]),
            steps.map_lava("t3"),
            steps.measure(earlier("mask_path", 2), (FLOWS["t3"],), [255]),
            step("calc.sub", {"a": earlier("area_m2", 3), "b": earlier("area_m2", 1)}, difference=gain),
        ],
        growth_m2=("scalar_continuous", gain),
    )
    return {"volcano": [series, growth]}


def reports() -> dict[str, list[Object]]:
    counts = {label: cells_of(graded(int(label))) for label in GRADES}
    commonest = GRADES[max(counts, key=lambda label: counts[label])]
    question = "Make a report with a damage map and a chart. How many pixels are buildings, and which grade has most?"
    summary = f"The grade that covers the most ground is '{commonest}'."
    drawing = {"base_image_path": scenes.TOWN[1].recorded, "overlay_mask_path": FIRST_MASK, "class_labels": GRADES}
    figures = {"map_image_path": earlier("output_path", 2), "chart_image_path": earlier("output_path", 3)}
    page = task(
        question,
        [
            steps.GRADE,
            step(
                "ras.count_pixels",
                {"mask_path": FIRST_MASK, "classes": [1, 2, 3]},
                counts=counts,
                total=sum(counts.values()),
            ),
            step(
                "vis.damage_map",
                drawing | {"pixel_size_m": CELL_M},
                output_path=written("map.png"),
                layers=["base_image", "overlay_mask"],
                scale_bar=True,
            ),
            step("vis.bar_chart", {"data": earlier("counts", 1)}, output_path=written("chart.png"), statistics=counts),
            step("model.summarize", {"task_question": question, "trajectory": [steps.GRADE]}, summary=summary),
            step(
                "vis.report_page",
                figures | {"summary_text": earlier("summary", 4)},
                output_path=written("report.png"),
                components={"map": True, "chart": True, "summary_text": True, "key_statistics": False},
            ),
        ],
        {"commonest_grade": "One of: " + ", ".join(GRADES.values())},
        commonest_grade=("text_bleu", commonest),
        building_pixels=("scalar_count", sum(counts.values())),
        report_path=("ignore", written("report.png")),
    )
    mapped = [steps.map_lava(phase) for phase in FLOWS]
    records = [{"item": {"timestamp": t}, "last_obs": each["obs"]} for t, each in zip(FLOWS, mapped, strict=True)]
    briefing = task(
        "Chart the lava's area over the phases. Is it expanding, and which pixel is at the centre of the last flow?",
        [
            *mapped,
            step(
                "report.extract_evidence",
                {"trajectory": records, "pixel_size_m": CELL_M},
                total_evidence_items=len(FLOWS),
                peak_timestamp=_LARGEST_FIRST[0],
                trend="expanding_or_non_decreasing",
                errors=[],
            ),
            step("vis.line_chart", {"data": _AREAS}, output_path=written("chart.png"), statistics=_AREAS),
        ],
        {"expanding": "yes or no", "flow_centre": "[row, col]"},
        expanding=("exact_match", "yes"),
        flow_centre=("point_pixel", list(FLOWS["t3"].middle_cell)),
        chart_path=("ignore", written("chart.png")),
    )
    return {"town": [page], "volcano": [briefing]}
