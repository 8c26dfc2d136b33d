import json
from pathlib import Path

import pytest

import aftermap
from aftermap.api.saving import left_over, saving
from aftermap.core.files import write_text
from tests.village import FLOOD, plan, step


@pytest.fixture(scope="module")
def evidence(village):
    return aftermap.run(plan(FLOOD, step("area", "hazard_area", hazard="$flood")), village)._run.evidence


def save(folder, evidence, *names, text="ours"):
    warnings = left_over(folder, names)
    with saving(folder, evidence) as staging:
        for name in names:
            write_text(staging / name, text)
    return " ".join(warnings)


def contents(folder):
    paths = (x for x in folder.rglob("*") if x.name != "evidence.json")
    return {x.relative_to(folder).as_posix(): x.is_file() and x.read_text() for x in paths}


def test_stale_results_go_and_the_users_files_are_never_lost(tmp_path, evidence):
    save(tmp_path, evidence, "summary.json", "tables/old.csv", "tables/edited.csv", "rasters/old.tif")
    for name in ("tables/edited.csv", "tables/mine.csv", "report.pdf"):
        write_text(tmp_path / name, "mine")
    assert "tables/edited.csv and report.pdf: edited" in save(tmp_path, evidence, "summary.json", "report.pdf")
    found = contents(tmp_path)
    assert {name for name, text in found.items() if text == "ours"} == {"summary.json", "report.pdf"}
    mine = {"tables/mine.csv", "set-aside/1/report.pdf", "set-aside/1/tables/edited.csv"}
    assert {name for name, text in found.items() if text == "mine"} == mine
    assert "rasters" not in found


def test_an_answer_leaves_the_report_for_the_next_assessment_to_replace(tmp_path, evidence):
    save(tmp_path, evidence, "summary.json", "tables/old.csv")
    assert "summary.json, tables/: from an earlier run" in save(tmp_path, evidence, "answer.json")
    assert (tmp_path / "tables/old.csv").exists()
    save(tmp_path, evidence, "summary.json")
    assert set(contents(tmp_path)) == {"summary.json", "answer.json"}


@pytest.mark.parametrize("locked", ["tables.xlsx", "evidence.json"])
def test_a_failed_move_is_undone(tmp_path, evidence, monkeypatch, locked):
    save(tmp_path, evidence, "summary.json", "tables.xlsx", "tables/old.csv")
    before, move = contents(tmp_path), Path.replace

    def held_open(source, target):
        if tmp_path / locked in (source, target):
            raise PermissionError(13, "Permission denied")
        return move(source, target)

    monkeypatch.setattr(Path, "replace", held_open)
    with pytest.raises(aftermap.InputError, match=f"{locked}: cannot be written"):
        save(tmp_path, evidence, "summary.json", "tables.xlsx", "maps/new.png", text="new")
    assert contents(tmp_path) == before


def test_verify_looks_into_subfolders(tmp_path, evidence):
    save(tmp_path, evidence, "tables/a.csv", "maps/a.png", "rasters/a.tif")
    write_text(tmp_path / "tables/a.csv", "edited")
    (tmp_path / "maps/a.png").unlink()
    found = aftermap.verify(tmp_path).differences
    assert found == ("maps/a.png: is missing.", "tables/a.csv: has been changed since it was written.")


def test_evidence_cannot_name_a_file_outside_its_folder_for_removal(tmp_path, evidence):
    save(out := tmp_path / "out", evidence, "summary.json")
    write_text(tmp_path / "mine.txt", "ours")
    saved = json.loads((out / "evidence.json").read_text())
    saved["outputs"]["../mine.txt"] = saved["outputs"]["summary.json"]
    write_text(out / "evidence.json", json.dumps(saved))
    save(out, evidence, "summary.json")
    assert (tmp_path / "mine.txt").exists()


def test_an_input_is_never_replaced(tmp_path, evidence):
    write_text(source := tmp_path / "rasters/flood.tif", "input")
    with pytest.raises(aftermap.InputError, match="holds the input rasters/flood"):
        save(tmp_path, evidence.model_copy(update={"other_sources": [{"path": str(source)}]}), "rasters/flood.tif")
    assert source.read_text() == "input"
