import os
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest

from aftermap.benchmarks.runner import journal
from aftermap.benchmarks.runner.crew import Crew
from aftermap.benchmarks.runner.folder import claimed, file_name
from aftermap.benchmarks.runner.jobs import Job
from aftermap.core.errors import InputError
from tests.benchmarks import chores


def outcomes(crew, *works, limit_s=60):
    kept = {}
    jobs = [Job(str(n), work, 0.3 if work is chores.hang else limit_s) for n, work in enumerate(works)]
    crew.run(jobs, lambda outcome: kept.update({int(outcome.key): outcome}))
    return [kept[n] for n in range(len(works))]


def test_a_crash_a_hang_or_an_exception_costs_only_its_task():
    first, raised, second, crashed, hung, last = outcomes(
        Crew(), chores.report, chores.fail, chores.report, chores.crash, chores.hang, chores.report
    )
    assert raised.error == "ValueError: no such thing"
    assert crashed.error == "The worker ended with status 7."
    assert hung.error == "Timed out after 0.3 s."
    # A process is kept until it is lost, and none outlives the run.
    assert os.getpid() != first.result["process"] == second.result["process"] != last.result["process"]
    with pytest.raises(ProcessLookupError):
        os.kill(last.result["process"], 0)


def test_gpus_are_dealt_to_workers_in_turn(tmp_path):
    met = outcomes(Crew(3, "4, 5"), *[partial(chores.meet, tmp_path, 3)] * 3)
    assert {each.worker: each.result["gpu"] for each in met} == {0: "4", 1: "5", 2: "4"}
    assert (Crew(gpus="none").gpu_of(1), Crew().gpu_of(1)) == ("", None)


def test_an_executor_keeps_the_limit_and_contains_a_crash():
    with ThreadPoolExecutor(2) as executor:
        hung, crashed, done = outcomes(Crew(2, "3", executor=executor), chores.hang, chores.crash, chores.report)
    assert "Timed out" in hung.error and "status 7" in crashed.error
    assert done.result["gpu"] == "3"


def test_a_worker_pauses_between_jobs_and_progress_is_told():
    told, times = [], []
    jobs = [Job(str(n), chores.report, 60) for n in range(2)]
    Crew(pause_s=0.2).run(jobs, lambda _: times.append(time.monotonic()), lambda *state: told.append(state[1:]))
    assert told == [(0, 2), (1, 2), (2, 2)]
    assert times[1] - times[0] >= 0.2


def test_a_record_that_cannot_be_kept_stops_the_run():
    def keep(_):
        raise InputError("The disk is full.")

    with pytest.raises(InputError, match="disk is full"):
        Crew(2).run([Job("a", chores.report, 60), Job("b", chores.hang, 3600)], keep)


@pytest.mark.parametrize("options", [{"workers": 0}, {"pause_s": -1}, {"pause_s": float("nan")}, {"gpus": "0,,1"}])
def test_bad_options_are_refused(options):
    with pytest.raises(InputError, match="--"):
        Crew(**options)


def test_a_journal_cut_at_any_byte_keeps_its_whole_records(tmp_path):
    path, records = tmp_path / "records.jsonl", [{"n": 1}, {"text": "a\u2028b\x85é"}]
    for record in records:
        journal.append(path, record)
    whole = path.read_bytes()
    assert len(whole.decode().splitlines()) == 2
    for size in range(len(whole) + 1):
        path.write_bytes(whole[:size])
        kept = records[: whole[:size].count(b"}")]
        assert journal.read(path) == kept
        journal.append(path, {"n": 3})
        assert journal.read(path) == [*kept, {"n": 3}]


def test_damage_before_the_last_line_is_an_error(tmp_path):
    (path := tmp_path / "records.jsonl").write_text('{"n": 1\n{"n": 2}\n')
    with pytest.raises(InputError, match="line 1"):
        journal.read(path)


def test_a_folder_has_one_runner_and_one_set_of_settings(tmp_path):
    def claim(settings, resume):
        with claimed(tmp_path, settings, resume=resume):
            pass

    with claimed(tmp_path, {"mode": "ap"}, resume=False), pytest.raises(InputError, match="another run"):
        claim({"mode": "ap"}, True)
    with pytest.raises(InputError, match="--resume"):
        claim({"mode": "ap"}, False)
    with pytest.raises(InputError, match="begun with mode ap, not if"):
        claim({"mode": "if"}, True)
    claim({"mode": "ap"}, True)


def test_names_stay_apart_and_inside_their_folder():
    names = [file_name(text) for text in ("a/b", "a:b", "a_b", "..", "", "é" * 300)]
    assert len(set(names)) == 6 and names[2] == "a_b"
    assert all("/" not in name and name[0] != "." and len(name.encode()) < 255 for name in names)
