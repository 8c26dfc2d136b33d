"""The strict scorer, the counters, the failure buckets and the judge."""

import json

import pytest
from typer.testing import CliRunner

from aftermap.apps.cli.bench import geodisaster
from aftermap.benchmarks import speakers
from aftermap.benchmarks.geodisaster.running.multi import play_multi
from aftermap.benchmarks.geodisaster.running.single import play_single
from aftermap.benchmarks.geodisaster.scoring.comparing import differences, score_answer
from aftermap.benchmarks.geodisaster.scoring.counters import counts_of, rates_of
from aftermap.benchmarks.geodisaster.scoring.failures import category_of, failure_buckets
from aftermap.benchmarks.geodisaster.scoring.sequences import coverage, sequence_metrics
from tests.benchmarks.geodisaster.test_agent_settings import ANSWER, CHAIN, COMPLETE, TERMINATE, desk, saying  # noqa: F401
from tests.llm.conftest import server  # noqa: F401
from tests.llm.dialects import Say

GOLD = [
    {"id": name, "expected_final_answer": ANSWER, "gt_chain": [*CHAIN, {"tool": "TaskComplete", "args": {}}]}
    for name in ("deforestation/1/x", "deforestation/2/x", "multi_hazard/drought/3/A", "multi_hazard/wildfire/4/A")
]


def score(folder, predictions, *flags, reference=GOLD):
    for name, rows in (("reference", reference), ("predictions", predictions)):
        (folder / name).write_text("".join(json.dumps(row) + "\n" for row in rows))
        flags += (f"--{name}", str(folder / name))
    return CliRunner().invoke(geodisaster, ["score", *flags])


def team(desk, **steps):  # noqa: F811
    plan = {"goal": "Answer.", "steps": [{"id": role, "agent": role, "subtask": "Work."} for role in steps]}
    replies = [plan]
    for role, actions in steps.items():
        replies += [{"tool": "CallAgent", "step_id": role}, *({"thought": "Next.", "action": x} for x in actions)]
    played = play_multi(desk, saying(*replies, TERMINATE if "PA" in steps else {"tool": "CallAgent", "step_id": "no"}))
    return {key: getattr(played, key) for key in ("status", "abort_reason", "answer", "calls", "plan", "trace")}


def raised(buckets):
    return {name for name, value in buckets.items() if value}


@pytest.mark.parametrize("number", range(25))
def test_the_specifications_cases(data, number):
    case = json.loads((data.parent / "spec/geodisaster-scoring-cases.jsonl").read_text().splitlines()[number])
    if "correct" in case:
        assert score_answer(case["expected_answer"], case["predicted_answer"])["correct"] is case["correct"]
    else:
        both = case["gold_tools"], case["predicted_tools"]
        found = coverage(*both) | sequence_metrics(*both)
        assert {key: found[key] for key in case["expected"]} == pytest.approx(case["expected"], abs=1e-9)


def test_differences_are_named_in_order():
    found = differences({"a/b": [1, 2], "gone": 1, "n": None, "t": 1}, {"a/b": [3], "more": 1, "n": 0, "t": True})
    assert [(x["pointer"], x["kind"]) for x in found] == [
        *(("/gone", "missing_key"), ("/more", "extra_key"), ("/a~1b", "array_length_mismatch")),
        *(("/a~1b/0", "numeric_mismatch"), ("/n", "value_mismatch"), ("/t", "type_mismatch")),
    ]
    assert [x["kind"] for x in differences([0] * 200, [1] * 200)[99:]] == ["numeric_mismatch", "diff_truncated"]
    assert {differences(1, x)[0]["kind"] for x in ("NaN", "1e999", "", "[" * 10**5)} == {"invalid_predicted_json"}


def test_a_missing_prediction_is_wrong_and_figures_are_given_by_family_and_type(tmp_path):
    predictions = [
        {"id": GOLD[0]["id"], "answer": json.dumps(ANSWER), "calls": CHAIN},
        {"id": GOLD[1]["id"], "answer": ANSWER, "calls": CHAIN[::-1]},
        {"id": GOLD[2]["id"], "answer": None, "calls": CHAIN},
        {"id": "stranger", "answer": ANSWER, "calls": []},
    ]
    found = json.loads(score(tmp_path, predictions, "--json").stdout)
    assert [found[key] for key in ("correct_rate", "ToolAnyOr", "ToolSameO", "ToolUni")] == [0.5, 0.75, 0.5, 0.75]
    assert {name: x["correct_rate"] for name, x in found["by_family"].items()} == {
        "deforestation": 1,
        "multi_hazard": 0,
    }
    assert [x["ToolUni"] for x in found["by_type"].values()] == [1, 1, 0]
    assert found["intervals"]["correct_rate"] == {"low": 0, "high": 1}
    assert (len(found["warnings"]), found.keys() & {"judged", "runner_counters"}) == (2, set())
    assert "correct_rate  0.5000 (0.0000 to 1.0000)" in score(tmp_path, predictions).stdout


@pytest.mark.parametrize(
    ("reference", "predictions", "message"),
    [
        ([], [], "holds no records"),
        ([{"id": "a"}], [], "line 1: has no `expected_final_answer`"),
        (GOLD * 2, [], "line 5: deforestation/1/x is there twice"),
        (GOLD, [{"answer": 1}], "line 1: has no text under `id`"),
        (GOLD, [{"id": "a", "calls": [{"args": {}}]}], "`calls` must be a list"),
    ],
)
def test_bad_files_are_named(tmp_path, reference, predictions, message):
    result = score(tmp_path, predictions, reference=reference)
    assert (result.exit_code, message in result.output) == (2, True)


def test_a_recovered_bad_value_is_counted_against_its_role(desk, tmp_path):  # noqa: F811
    bad = CHAIN[1] | {"args": CHAIN[1]["args"] | {"mode": "no such mode"}}
    closing = COMPLETE | {"summary": "Made work_1."}
    episode = team(desk, GA=[CHAIN[0], bad, CHAIN[1], closing], PA=[*CHAIN[2:], COMPLETE])
    rates = rates_of(counts_of(episode, "GA"), "GA")
    # The worked value of the published role reward.
    weights = {"TSR": 0.25, "ArgN": 0.18, "ArgV": 0.18, "Inst": 0.16, "Summ": 0.18}
    assert 2.15 + sum(weight * rates[name] for name, weight in weights.items()) == pytest.approx(2.956667)
    faults = {"tool_failure", "argument_grounding_failure", "constraint_violation_failure"}
    assert raised(failure_buckets(episode, CHAIN, ANSWER)) == raised(failure_buckets(episode)) == faults
    assert raised(failure_buckets(episode, CHAIN, {"year": 1})) == faults | {"pa_weak_numeric_synthesis"}
    found = json.loads(score(tmp_path, [{"id": GOLD[0]["id"], **episode}], "--json").stdout)
    assert [found["runner_counters"][key] for key in ("TSR", "Summ", "orc_valid_rate")] == [0.8, 0.5, 1]
    assert (found["failure_categories"], found["plan_metrics"]["role_sequence_match"]) == ({"success": 1}, 1)


@pytest.mark.parametrize(("last", "loops"), [(CHAIN[3], 1), (COMPLETE | {"status": "CONTRACT_FAILURE"}, 0)])
def test_only_a_step_that_uses_up_its_turns_is_a_loop_failure(desk, last, loops):  # noqa: F811
    episode = team(desk, GA=[*({"tool": "PlanRoutes", "args": {"try": n}} for n in range(7)), last])
    rates = rates_of(counts_of(episode))
    assert [rates[key] for key in ("loop_failure_rate", "contract_failure_rate", "wrong_tool_rate")] == [loops, 1, 1]
    assert {"tool_selection_failure", "premature_termination"} <= raised(failure_buckets(episode, CHAIN))
    assert category_of(episode, correct=False) == "tool_or_worker_error"


@pytest.mark.parametrize("play", [play_single, play_multi])
def test_invalid_replies_are_a_schema_error(desk, play):  # noqa: F811
    episode = vars(play(desk, saying({}, {}))) | {"cause": None}
    assert category_of(episode, correct=False) == "model_schema_error"


def test_judged_figures_stand_apart_and_cannot_change_the_verdict(tmp_path, server):  # noqa: F811
    speakers._opened.cache_clear()
    first = {"Ans": 90, "TSR": True, "CSR": "good", "StrictCorrect": 1, "failure_tags": ["ArgErr", "Other"]}
    server.script = [Say(json.dumps(first)), Say('```json\n{"Ans": 0.5, "CSR": -3}\n```'), Say("No idea.")]
    predictions = [{"id": x["id"], "answer": {}, "calls": CHAIN} for x in GOLD[:3]]
    found = json.loads(score(tmp_path, predictions, "--json", "--judge", "openai:gpt-4o").stdout)
    judged = found["judged"]
    assert [judged["overall"][key] for key in ("Ans", "TSR", "CSR", "ESR", "StrictCorrect")] == [70, 100, 0, None, 0]
    assert (judged["cases_with_errors"], judged["failure_tags"]) == (1, {"ArgErr": 1, "SynthErr": 2})
    assert (found["correct_rate"], server.requests[0]["temperature"]) == (0, 0)
    server.script = [Say(json.dumps(first))]
    assert "Judged by openai:gpt-4o" in score(tmp_path, predictions[:1], "--judge", "openai:gpt-4o").stdout
