"""The keys that a signature declares, against those that the 43 chains return."""

from aftermap.benchmarks.geodisaster.records import task_of
from aftermap.benchmarks.geodisaster.release import find_release
from aftermap.benchmarks.geodisaster.replaying import run_chain
from aftermap.benchmarks.geodisaster.result_keys import RESULT_KEYS


def test_every_key_of_a_result_is_declared(miniature, tmp_path):
    records = {task_of(record).logical_type: record for record in find_release(miniature).core_records()}
    returned = set()
    for number, record in enumerate(records.values()):
        run = run_chain(task_of(record), record["gt_chain"], miniature, tmp_path / str(number))
        assert run.failure is None
        returned |= {(each.fields["latest_tool"], key) for each in run.results for key in each.reply.get("result", ())}
    assert len(records) == 43
    assert sorted((tool, key) for tool, key in returned if key not in RESULT_KEYS[tool]) == []
