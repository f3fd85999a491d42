"""Run parts of the tester on their own."""

from ata_verify.conformance import Case, Script
from ata_verify.conformance.execution.in_process import InProcessRunner
from ata_verify.conformance.rules.registry import create_rule
from ata_verify.conformance.runner.episodes import EpisodeRunner
from ata_verify.conformance.runner.stages import StagedTest
from ata_verify.model.families import get_family
from ata_verify.model.instance import Instance

TWO_CONTROLS = Instance([[0.5, 0.6]], family="bernoulli")


def run_stages(policy, rule, seed, *, options=None, family="bernoulli", effort=1):
    """Run a default test without shrinking or diagnosis, which do not affect the verdict."""
    with InProcessRunner(policy) as policy_runner:
        episode_runner = EpisodeRunner(policy_runner, create_rule(rule, options))
        return StagedTest(episode_runner, None, get_family(family), seed, effort, shrink=False).run()


def create_monitor(rule, *counts, options=None, instance=TWO_CONTROLS):
    """Return a monitor that has observed the given (total, uses) of each control."""
    selected_rule = create_rule(rule, options)
    monitor = selected_rule.create_monitor(selected_rule.create_task(Case(instance, Script((), 0))), {}, None, None)
    for control, (total, uses) in enumerate(counts):
        for use in range(uses):
            monitor.observe(control, int(use < total))
    return monitor
