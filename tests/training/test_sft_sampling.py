import random
from collections import Counter

import numpy as np
import pytest

from aftermap.core.errors import InputError
from aftermap.training.agents.rows import Row
from aftermap.training.agents.sampling import drawn, held_out_groups
from aftermap.training.agents.settings import SFT_PRESETS, SftSettings, roles_from, settings_from
from aftermap.training.agents.sft_phases import Example, phases_of


def examples(groups, roles=("orc", "ga")):
    messages = [{"role": "assistant", "content": "x{}"}]
    rows = [Row(id=f"{n}{role}", group=f"g{n}", role=role, messages=messages) for n in range(groups) for role in roles]
    return [Example(row, [1] * 10, [9]) for row in rows]


def preset(name, **stated):
    return settings_from(SftSettings, SFT_PRESETS, name, stated)


def test_the_gpu_preset_is_the_published_one():
    published = {"rank": 32, "alpha": 64, "dropout": 0.08, "max_length": 4096, "epochs": 3, "batch_size": 16}
    published |= {"learning_rate": 5e-5, "warm_up": 0.03, "weight_decay": 0.01, "gradient_clip": 1, "seed": 42}
    published |= {"validation_share": 0.08, "validate_every": 50, "shared_epochs": 0, "sampling": "replacement"}
    assert preset("gpu").model_dump(include=set(published)) == published


@pytest.mark.parametrize(
    ("wrong", "says"),
    [
        (lambda: preset("tpu"), "no such preset"),
        (lambda: preset("cpu", epoch=1), "Did you mean 'epochs'"),
        (lambda: preset("cpu", minutes="0"), "minutes=0"),
        (lambda: roles_from("orc,boss"), "--roles boss"),
    ],
)
def test_bad_settings_are_named(wrong, says):
    with pytest.raises(InputError, match=says):
        wrong()


@pytest.mark.parametrize(("groups", "size", "taken"), [(100, 1, 8), (20, 5, 2), (5, 1, 1)])
def test_whole_groups_are_held_out_until_they_hold_the_share(groups, size, taken):
    names = [f"g{n:03}" for n in range(groups)]
    held = held_out_groups(dict.fromkeys(reversed(names), size), rows=groups * size, share=0.08, seed=42)
    random.Random(42).shuffle(names)
    assert held == set(names[:taken])


@pytest.mark.parametrize(("tasks", "share"), [({"a": 1, "b": 2}, 0.08), ({"a": 9}, 0.08), ({"a": 5, "b": 5}, 0)])
def test_too_little_data_has_no_validation(tasks, share):
    assert held_out_groups(tasks, rows=sum(tasks.values()), share=share, seed=42) == set()


@pytest.mark.parametrize("replacement", [True, False])
def test_rows_are_drawn_in_proportion_to_their_weight(replacement):
    counts = Counter(drawn([1, 3, 0.5, 0.5], 4000, np.random.default_rng(0), replacement=replacement))
    assert [counts[n] / 4000 for n in range(4)] == pytest.approx([0.2, 0.6, 0.1, 0.1], abs=0.025)


def test_an_even_epoch_reads_each_row_once():
    assert sorted(drawn([1] * 50, 50, np.random.default_rng(0), replacement=False)) == list(range(50))


def test_no_phase_trains_on_a_group_that_another_validates_on():
    phases = phases_of(examples(100), preset("cpu"))
    assert [phase.name for phase in phases] == ["shared", "orc", "ga"]
    held = {each.row.group for phase in phases for each in phase.validation}
    assert len(held) == 2
    assert not held & {each.row.group for phase in phases for batch in phase.batches for each in batch}
    assert {each.row.role for batch in phases[2].batches for each in batch} == {"ga"}


def test_orc_weight_sets_its_share_of_the_shared_phase():
    shared = phases_of(examples(100), preset("cpu", orc_weight=3))[0]
    roles = Counter(each.row.role for batch in shared.batches for each in batch)
    assert roles["orc"] / roles.total() == pytest.approx(3 / 4, abs=0.05)


def test_a_token_budget_sets_the_length_of_a_run():
    phases = phases_of(examples(100), preset("cpu", tokens=5000))
    assert sum(phase.summary()["tokens"] for phase in phases) == pytest.approx(5000, abs=30)
