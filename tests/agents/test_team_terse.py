import json
from dataclasses import replace

import pytest

from aftermap.agents.episode import Episode
from aftermap.agents.gateway import Gateway
from aftermap.agents.team import solve
from aftermap.agents.team.turns import turns_of
from aftermap.benchmarks.suite.faults import with_fault
from aftermap.benchmarks.suite.tasks import Fault
from aftermap.core.errors import InputError
from aftermap.plans.plan import Plan
from aftermap.training.agents.rows import read_rows, write_rows
from aftermap.training.agents.rows_release import _groups
from aftermap.training.agents.rows_sources import rows_from
from aftermap.training.agents.rows_teacher import Teacher, rows_of, taught
from tests.scripted import Scripted, call, gateway_for
from tests.village import about, plan, step, write_village

QUESTION = "How many people are in the flood?"
GOLD = plan(
    step("wet", "flood_extent", depth="@flood_depth"),
    step("people", "exposure", layer="@population", hazard="$wet"),
    a1="$people.exposed",
)
FLOOD, EXPOSE = call("flood_extent"), call("exposure", hazard="$1", layer="@population")
PLAN, ANSWER = call("plan", steps=["GA flood_extent exposure"]), call("answer", a=["$2.exposed"])


@pytest.fixture(scope="module")
def executor(tmp_path_factory):
    return gateway_for(write_village(tmp_path_factory.mktemp("terse") / "village")).executor


def gateway(executor, faults=0):
    fault = Fault(tool="exposure", times=faults) if faults else None
    return Gateway(replace(executor, toolset=with_fault(executor.toolset, fault)))


def played(gateway, *replies, question=QUESTION):
    model = Scripted(*replies)
    model.terse = True
    episode = Episode(question, gateway, model)
    return episode, episode.play("team", solve)


def errors(episode):
    return [(entry.category, entry.role) for entry in episode.gateway.trace if not entry.ok]


def test_a_step_ends_by_itself_and_each_turn_keeps_what_it_caused(executor):
    episode, reply = played(gateway(executor), PLAN, FLOOD, EXPOSE, ANSWER)
    assert reply.as_json()["value"] == about(30)
    turns = turns_of(episode)
    assert [(turn.role, [entry.phase for entry in turn.entries]) for turn in turns] == [
        ("ORC", ["plan", "dispatch"]),
        ("GA", ["tool"]),
        ("GA", ["tool", "contract"]),
        ("ORC", ["answer"]),
    ]
    assert turns[2].messages[:2] == turns[1].messages
    [offered] = turns[2].tools
    assert offered.schema_["properties"]["hazard"]["enum"] == ["$1"]


def test_a_tool_that_nothing_feeds_is_the_plans_fault(executor):
    episode, reply = played(gateway(executor), call("plan", steps=["GA exposure"]), PLAN, FLOOD, EXPOSE, ANSWER)
    assert (reply.status, errors(episode)) == ("answered", [("unmet_need", "ORC")])


def test_only_one_retry_is_free(executor):
    episode, _ = played(gateway(executor, 2), PLAN, FLOOD, *[EXPOSE] * 3, call("refuse", why="unknown"))
    assert [x for x, _ in errors(episode)] == ["tool_failure", "tool_failure", "repeated_call", "too_many_errors"]


def test_an_answer_is_guarded_as_for_any_agent(executor):
    replies = PLAN, FLOOD, EXPOSE, ANSWER, call("refuse", why="layer")
    episode, reply = played(gateway(executor), *replies, question="How many people are within 300 m of the flood?")
    assert (reply.status, errors(episode)) == ("refused", [("unused_condition", "ORC")])


@pytest.mark.parametrize(("second", "objections"), [("$2.exposed", []), ("$3.exposed", [("wrong_measure", "ORC")])])
def test_each_sentence_of_a_question_needs_a_field_in_its_unit(executor, second, objections):
    steps = (
        call("plan", steps=["GA flood_extent exposure hazard_area"]),
        FLOOD,
        EXPOSE,
        call("hazard_area", hazard="$1"),
    )
    ending = call("answer", a=["$3.exposed", second]), call("refuse", why="layer")
    episode, _ = played(gateway(executor), *steps, *ending, question=f"How large is the flood? {QUESTION}")
    assert errors(episode) == objections


def test_the_headline_answers_the_first_thing_asked(executor):
    steps = call("plan", steps=["GA flood_extent exposure hazard_area"]), FLOOD, EXPOSE
    ending = (
        call("hazard_area", hazard="$1"),
        call("answer", a=["$3.exposed", "$2.exposed"]),
        call("refuse", why="layer"),
    )
    episode, _ = played(gateway(executor), *steps, *ending, question=f"{QUESTION} How large is the flood?")
    assert errors(episode) == [("wrong_measure", "ORC")]


@pytest.mark.parametrize(
    ("faults", "slip", "calls"),
    [
        (0, None, ["exposure"]),
        (1, None, ["exposure", "exposure"]),
        (2, None, ["exposure", "exposure", "fail", "exposure"]),
        (0, "people", [None, "exposure"]),
    ],
)
def test_the_teacher_recovers_and_its_slips_are_not_learnt(executor, tmp_path, faults, slip, calls):
    episode, reply = taught(Teacher(gateway(executor, faults), Plan.model_validate(GOLD), slip=slip), QUESTION)
    assert reply.as_json()["value"] == about(30)
    rows = rows_of(episode, "task", "village")
    replies = [x for x in rows[1].messages if x.role == "assistant"]
    assert [x.content.partition("{")[0] if x.train else None for x in replies] == ["flood_extent", *calls]
    assert replies[-1].content == 'exposure{"hazard":"$1","layer":"@population"}'
    write_rows(tmp_path / "rows.jsonl", rows)
    assert read_rows(tmp_path / "rows.jsonl") == rows_from(tmp_path / "rows.jsonl") == rows


def test_a_saved_answer_gives_rows(executor, tmp_path):
    _, reply = played(gateway(executor), PLAN, FLOOD, EXPOSE, ANSWER)
    reply.run.evidence.question = QUESTION
    (tmp_path / "evidence.json").write_text(reply.run.evidence.model_dump_json())
    rows = rows_from(tmp_path)
    assert [row.role for row in rows] == ["orc", "ga", "single"]
    assert [x.content for x in rows[2].messages[2::2]] == [
        "flood_extent{}",
        'exposure{"hazard":"$1","layer":"@population"}',
        'answer{"a":["$2.exposed"]}',
    ]


def test_released_rows_are_grouped_as_core_joins_their_tasks(tmp_path):
    messages = [{"role": role, "content": "x"} for role in ("system", "user", "assistant")]
    line = {"id": "t1", "case_id": 0, "role": "GA", "training_weight": 0.5, "messages": messages}
    (folder := tmp_path / "data/multi_agent/sft_train").mkdir(parents=True)
    (folder / "ga_train.jsonl").write_text(json.dumps(line))
    assert [(row.role, row.group, row.training_weight) for row in rows_from(tmp_path)] == [("ga", "t1", 0.5)]
    (folder / "ga_train.jsonl").write_text(json.dumps(line | {"training_weight": 0}))
    with pytest.raises(InputError, match=r"ga_train\.jsonl, line 1"):
        rows_from(tmp_path)
    core = [("c", "g", "x"), ("b", "h", "x"), ("a", "h", "y"), ("d", "i", "z")]
    records = [{"id": task, "split_group_id": one, "trajectory_content_group_id": other} for task, one, other in core]
    assert _groups(records) == {"a": "a", "b": "a", "c": "a", "d": "d"}
