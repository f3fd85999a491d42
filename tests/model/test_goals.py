from fractions import Fraction

import pytest
from hypothesis import given, settings

import ata_verify as av
from ata_verify.model.confusion_sets import ConfusionIndex
from ata_verify.model.goals import Goal, Region, Regret
from tests.generated import instance_keys


def test_regret_has_a_column_and_a_region_for_each_suboptimal_control():
    instance = av.Instance([[0.25, 0.5, 0.5, 0.375]], family="bernoulli")
    goal = Regret()
    columns = goal.get_columns(instance, 0)
    assert goal.get_answer(instance, 0).tolist() == [1, 2]
    assert columns.tolist() == [0, 3]
    assert goal.get_costs(instance, 0, columns)[1].tolist() == [0.25, 0.125]
    assert goal.get_regions(instance, 0) == [Region.above(0, Fraction(1, 2)), Region.above(3, Fraction(1, 2))]


@settings(max_examples=40)
@given(instance_keys())
def test_alternatives_are_the_parameters_in_some_region(keys):
    instance = av.Instance(**keys)
    goal = Regret()
    pinned_controls = set(range(len(instance.controls))) - set(goal.get_columns(instance, 0).tolist())
    expected = [
        other
        for other in range(len(instance.parameters))
        if all(instance.get_law(other, control) == instance.get_law(0, control) for control in pinned_controls)
        and any(instance.get_means(other)[region.control] > region.level for region in goal.get_regions(instance, 0))
    ]
    assert goal.find_alternatives(ConfusionIndex(instance), 0).tolist() == expected


def test_a_misspelt_class_key_is_rejected():
    with pytest.raises(TypeError, match="did you mean 'edges'"):
        av.Instance([[0.25, 0.5]], family="bernoulli", structure="unimodal", edgse=[[0, 1]])


class UngroupedRegret(Regret):
    """Regret with the default methods that a new goal inherits."""

    group_parameters = Goal.group_parameters
    index_costs = Goal.index_costs


def test_a_goal_need_not_group_parameters_or_share_costs():
    table = [[0.5, 0.25, 0.25], [0.5, 0.25, 0.375], [0.5, 0.75, 0.25], [0.5, 0.25, 0.75], [0.5, 0.5, 0.25]]
    instance = av.Instance(table, family="gaussian", variance=1)
    # Under t0, each of two alternatives needs 2 / 0.5² uses of a control whose gap is 0.25.
    constants = [
        bound.constant.exact for bound in av.solve(instance, ["t0", "t2", "t4"], goal=UngroupedRegret()).values()
    ]
    assert constants == [4, 0, 0]
