import aftermap
from aftermap.plans.evidence import Evidence, Figure, StepRecord
from aftermap.plans.plan import Plan, Step
from aftermap.reports.method import method_of
from aftermap.reports.prose import facts_of, plain, sentences
from aftermap.reports.summary import ResultTable, Summary
from aftermap.reports.tables import key_figures, other_sheets


def evidence_of(*steps):
    plan = Plan(steps=[Step(id="hazard", tool="footprint")], answer={"hazard": "$hazard"})
    return Evidence(aftermap="0", created="2021-07-19", toolset="native", plan=plan, inputs=[], steps=list(steps))


def test_the_method_keeps_failed_steps_and_drops_skipped_ones():
    method = method_of(
        evidence_of(
            StepRecord(id="water", tool="map_water", status="skipped", reason="There is no sar layer."),
            StepRecord(id="area", tool="hazard_area", status="done", arguments={"hazard": "$hazard", "zones": None}),
            StepRecord(id="roads", tool="exposure", status="failed", reason="No road."),
        )
    )
    listed = [(step.number, step.id, step.arguments, step.outcome) for step in method.steps]
    assert listed == [(1, "area", ("hazard=$hazard",), ""), (2, "roads", (), "Failed: No road.")]


def test_an_earthquake_lists_its_own_defaults_and_owns_up_to_the_sea(data, tmp_path):
    steps = [
        {"id": "hazard", "tool": "footprint", "args": {"layer": "@shaking"}},
        {"id": "area", "tool": "hazard_area", "args": {"hazard": "$hazard"}},
    ]
    plan = {"format": 1, "steps": steps, "answer": {"km2": "$area.exposed"}}
    result = aftermap.run(plan, data / "shakemap-loma-prieta" / "mmi.tif", settings={"min_mmi": 8}, out=tmp_path)
    evidence = Evidence.model_validate_json((tmp_path / "evidence.json").read_bytes())
    names = [argument.partition("=")[0] for argument in method_of(evidence).steps[0].arguments]
    assert names == ["layer", "min_patch_ha", "min_mmi"]
    assert any("include any sea" in note for note in result.assumptions)


def test_shares_of_a_list_of_damaged_buildings_say_so_where_they_stand():
    def words(reason):
        summary = Summary(
            event="Valley",
            hazard="flood",
            figures={"damaged_pct": Figure(value=27, unit="%", evidence="damage")},
            tables={"damage_by_grade": ResultTable(evidence="damage", rows=[{"grade": "Damaged", "share_pct": 27}])},
            omitted={"buildings_intact": reason},
        )
        caveats = " ".join(map(plain, sentences("caveats", facts_of(summary, evidence_of()))))
        return [caveats, key_figures(summary)[0].label, other_sheets(summary)["damage_by_grade"].note]

    assert all("list" in text for text in words("b.gpkg: lists only damage, so the undamaged cannot be counted."))
    assert not any("list" in text for text in words("b.gpkg: none of it has a grade."))
