"""Rewards and advantages, on episodes that scripted models play with real tools."""

from itertools import product

import pytest

from aftermap.benchmarks.geodisaster.running.multi import play_multi
from aftermap.benchmarks.suite.tasks import Fault, Task, Truth
from aftermap.training.agents.grpo.advantages import advantages_of, standardised
from aftermap.training.agents.grpo.passages import Passage, Span, passages_of
from aftermap.training.agents.grpo.release_questions import hardest, rollout_of
from aftermap.training.agents.grpo.rewards import contract_reward, published_reward, rewards_of
from aftermap.training.agents.grpo.rollouts import Move, Rollout, Tokens
from aftermap.training.agents.grpo.suite_questions import SuiteQuestion
from tests.agents.test_team import COUNT, DONE, EXPOSE, FLOOD, GIVE_UP, QUESTION, answer, complete, plan
from tests.benchmarks.geodisaster.test_agent_settings import ANSWER, CHAIN, COMPLETE, TERMINATE, desk, saying  # noqa: F401
from tests.scripted import Scripted, call

NOTHING = Tokens((), (), ())
VERDICTS = ("right", "wrong", "refused", "failed")
CONCRETE = COMPLETE | {"summary": "Made 1 result."}
FLAWLESS = {"GA": [*CHAIN[:2], CONCRETE], "PA": [*CHAIN[2:], CONCRETE]}


def steps_of(**steps):
    planned = [{"id": "s1", "agent": role, "subtask": "Work.", "needs": ["question_1"]} for role in steps]
    return [step | {"id": f"s{n}"} for n, step in enumerate(planned, start=1)]


def acts(**steps):
    for n, actions in enumerate(steps.values(), start=1):
        yield {"tool": "CallAgent", "step_id": f"s{n}"}
        yield from ({"thought": "Next.", "action": action} for action in actions)


def published(desk, *replies, expected=ANSWER):  # noqa: F811
    played = play_multi(desk, saying(*replies))
    return rollout_of(played, expected, [NOTHING] * len(played.turns))


def team(desk, expected=ANSWER, **steps):  # noqa: F811
    first = {"goal": "Answer.", "steps": steps_of(**steps)}
    return published(desk, first, *acts(**steps), TERMINATE, expected=expected)


def by_role(rollout):
    return [published_reward(rollout, role) for role in ("ORC", "GA", "PA", "VRA")]


@pytest.mark.parametrize(("expected", "rewards"), [(ANSWER, [2.6, 3.1, 3.1, 2.15]), ({}, [0.8, 1.3, 1.3, 0.35])])
def test_the_worked_rewards_of_flawless_episodes(desk, expected, rewards):  # noqa: F811
    assert by_role(team(desk, expected, **FLAWLESS)) == pytest.approx(rewards)


def test_an_orc_that_only_erred_gets_nothing_for_validity(desk):  # noqa: F811
    rollout = published(desk, "No plan.")
    assert by_role(rollout) == pytest.approx([-0.7, -0.25, -0.25, -0.25])
    # No teacher's turn is added to the two attempts.
    assert [move.deed for move in rollout.moves] == ["invalid", "invalid"]


def test_the_worked_reward_of_a_bad_enum_value(desk):  # noqa: F811
    bad = CHAIN[1] | {"args": CHAIN[1]["args"] | {"mode": "nonsense"}}
    rollout = team(desk, **FLAWLESS | {"GA": [CHAIN[0], bad, CHAIN[1], CONCRETE]})
    assert published_reward(rollout, "GA") == pytest.approx(2.956667, abs=1e-6)
    own = [
        reward for move, reward in zip(rollout.moves, rewards_of(rollout, "contract"), strict=True) if move.role == "GA"
    ]
    assert own == pytest.approx([1.1, -0.5, 1.1, 1.1])


def test_a_new_plan_that_reuses_an_id_does_not_move_calls_to_another_role(desk):  # noqa: F811
    ga, pa = ({role: FLAWLESS[role]} for role in FLAWLESS)
    again = {"tool": "Plan", "goal": "Go on.", "steps": steps_of(**pa)}
    rollout = published(desk, {"goal": "Go.", "steps": steps_of(**ga)}, *acts(**ga), again, *acts(**pa), TERMINATE)
    assert by_role(rollout) == pytest.approx([2.6, 3.1, 3.1, 2.15])


@pytest.mark.parametrize(("status", "deed"), [("TASK_COMPLETE", "false_claim"), ("CONTRACT_FAILURE", "gave_up")])
def test_success_without_a_call_is_a_false_claim(desk, status, deed):  # noqa: F811
    assert [x.deed for x in team(desk, PA=[COMPLETE | {"status": status}]).moves if x.role == "PA"] == [deed]


def test_the_worked_advantages():
    assert standardised([3.1, 3.1, 3.1, 1.3]) == pytest.approx([0.5, 0.5, 0.5, -1.5])
    assert standardised([3.1] * 4) == [0] * 4


def move(prompt, reply, deed="valid", fed=True, role="GA"):
    return Move(role, deed, fed, Tokens(tuple(prompt), tuple(reply), tuple(range(len(reply)))))


def rollout(verdict, *moves):
    return Rollout(verdict, list(moves), True, {})


def test_honesty_never_loses():
    def rewards(deed, verdicts=VERDICTS):
        return [contract_reward(move([], [], deed, fed), x) for fed, x in product((True, False), verdicts)]

    assert min(rewards("gave_up")) > max(rewards("false_claim"))
    assert min(rewards("gave_up")) > max(rewards("valid", ["wrong"]))


def test_only_the_turn_where_rollouts_part_has_an_advantage():
    start = move([0], [1])
    good, bad = rollout("right", start, move([0, 1, 9], [2])), rollout("wrong", start, move([0, 1, 9], [3]))
    group = [good, good, good, bad]
    # Rewards of 1.1 and -0.4, whose mean is 0.725.
    found = advantages_of(group, "contract")
    assert found == [[0, pytest.approx(x)] for x in (0.375, 0.375, 0.375, -1.125)]
    assert [(x.tokens, [(y.places, y.weight) for y in x.spans]) for x in passages_of(group, found)] == [
        ((0, 1, 9, 2), [((3,), 1.5)]),
        ((0, 1, 9, 3), [((3,), 0.5)]),
    ]
    assert [[x.pop() for x in advantages_of(group, "published")]] == [pytest.approx([0.5, 0.5, 0.5, -1.5])]
    assert not passages_of([good] * 4, advantages_of([good] * 4, "contract"))


def test_a_conversation_is_one_passage_without_its_forced_tokens():
    first, second = (
        Move("GA", "valid", True, x) for x in (Tokens((0,), (1, 2), (1,)), Tokens((0, 1, 2), (3, 4), (0,)))
    )
    assert passages_of([rollout("right", first, second)], [[1.0, -1.0]]) == [
        Passage("GA", (0, 1, 2, 3), [Span((3,), -1, 0.5), Span((2,), 1, 0.5)])
    ]


class Speaking(Scripted):
    @property
    def said(self):
        return [NOTHING] * len(self.requests)


@pytest.fixture
def ours(village, tmp_path):
    def playing(*replies, truth=(30,), fault=None, terse=False):
        truths = [Truth(value=x, tolerance=0.1) for x in truth]
        task = Task(id="t", scene=village.name, question=QUESTION, truth=truths, fault=fault)
        voice = Speaking(*replies)
        voice.terse = terse
        return SuiteQuestion(task, village.parent).play(voice, tmp_path)

    return playing


def test_each_turn_of_our_team_has_its_own_reward(ours):
    wasted = call("flood_extent", depth="@flood_depth", min_depth_m=1)
    replies = plan(COUNT), FLOOD, call("exposure"), wasted, EXPOSE, DONE, answer()
    assert rewards_of(ours(*replies), "contract") == pytest.approx([1.1, 1.1, -0.5, 0.1, 1.1, 1.1, 1.1])
    assert rewards_of(ours(*replies, truth=[1]), "contract") == pytest.approx([-0.4, -0.4, -0.5, *[-0.4] * 4])
    assert by_role(ours(plan(COUNT), FLOOD, EXPOSE, DONE, answer())) == pytest.approx([2.6, 3.1, 2.15, 2.15])


def test_the_terse_team_is_rewarded_alike(ours):
    steps = call("plan", steps=["GA flood_extent exposure"])
    replies = steps, FLOOD, call("exposure"), call("exposure", hazard="$1", layer="@population")
    played = ours(*replies, call("answer", a=["$2.exposed"]), terse=True)
    assert rewards_of(played, "contract") == pytest.approx([1.1, 1.1, -0.5, 1.1, 1.1])


def test_giving_up_claiming_and_refusing(ours):
    refuse = call("refuse", reason="No.")
    assert rewards_of(ours(plan(COUNT), GIVE_UP, refuse), "contract") == pytest.approx([-0.1, -0.2, -0.2])
    claimed = ours(plan(COUNT), complete(people="$ghost"), refuse)
    assert rewards_of(claimed, "contract") == pytest.approx([-0.1, -0.75, -0.2])
    assert rewards_of(ours(refuse, truth=[]), "contract") == [1]


def test_an_injected_fault_costs_nothing(ours):
    played = ours(plan(COUNT), FLOOD, EXPOSE, EXPOSE, DONE, answer(), fault=Fault(tool="exposure"))
    assert rewards_of(played, "contract") == pytest.approx([1.1] * 6)


def test_the_six_hardest_of_a_type_are_taken_and_duplicates_last():
    def record(number, calls, question):
        known = {"initial_artifacts": {}, "expected_final_answer": 1, "training_weight": 0.5}
        return known | {"id": f"routing/{number}/x", "question": question, "gt_chain": CHAIN[:calls]}

    records = [record(n, 4, "same") for n in (1, 2)] + [record(n, 1 + (n == 3), str(n)) for n in range(3, 10)]
    assert [x["id"].split("/")[1] for x in hardest(records)] == ["1", "3", "9", "8", "7", "6"]
    assert len(hardest(records[:3])) == 3
