"""The comparison with the control group, on shops whose true effect is known."""

import numpy as np
import pytest

from cartgraph.core.control_group import control_group
from cartgraph.evaluation.impact import TOO_SMALL, compare

CUSTOMERS, CONVERSION, SHOPS = 4000, 0.12, 3000
IDS = [f"C{number}" for number in range(CUSTOMERS)]


def shops(effect, share):
    """The lists multiply the chance of buying by `effect`. What a buyer spends has a long tail, and a mean of 1."""
    rng, control = np.random.default_rng(0), np.isin(IDS, control_group(IDS, share))
    for _ in range(SHOPS):
        bought = rng.random(CUSTOMERS) < CONVERSION * np.where(control, 1, effect)
        yield compare(control, bought, bought * rng.lognormal(-0.5, 1, CUSTOMERS))


@pytest.mark.parametrize("share", [0.1, 0.5])
def test_with_no_true_effect_one_is_reported_about_one_time_in_twenty(share):
    reported = np.mean([[one.verdict in ("higher", "lower") for one in found] for found in shops(1, share)], axis=0)
    assert reported == pytest.approx([0.05, 0.05], abs=0.02)


@pytest.mark.parametrize("effect", [0.7, 1.5])
def test_the_intervals_cover_a_planted_effect(effect):
    found, truth = list(shops(effect, 0.2)), CONVERSION * (effect - 1)
    assert np.mean([[one.low <= truth <= one.high for one in both] for both in found], axis=0).min() > 0.92
    assert np.mean([both[0].verdict == ("higher" if effect > 1 else "lower") for both in found]) > 0.8


def test_a_few_buyers_are_too_few_to_tell():
    control = np.arange(1000) < 100
    bought = ~control | (np.arange(1000) < 5)
    assert [one.verdict for one in compare(control, bought, bought * 10.0)] == [TOO_SMALL] * 2


def test_the_group_has_its_share_and_a_larger_one_keeps_its_members():
    tenth, fifth = control_group(IDS, 0.1), control_group(IDS, 0.2)
    assert len(tenth) == pytest.approx(400, abs=50)
    assert set(tenth) < set(fifth)
