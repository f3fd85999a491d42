"""What every simulation needs: its policies, their tasks, and the workers that run them."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from math import ceil
from typing import Any

from ata_verify.caller_syntax import format_option
from ata_verify.conversion.scalars import parse_rational
from ata_verify.errors import InputError, format_value
from ata_verify.parallel import MIN_PARALLEL_SECONDS, Progress, count_client_threads, count_cores
from ata_verify.policies.capabilities import get_capabilities, unwrap_factory
from ata_verify.policies.loading import get_policy_name, load_factory
from ata_verify.policies.protocol import Factory, Task, redact_tables
from ata_verify.policies.registry import is_built_in
from ata_verify.policies.rewards import convert_rewards
from ata_verify.simulation.experiment import PolicyTrial
from ata_verify.simulation.runs import Moments, run_replications
from ata_verify.simulation.time_estimate import estimate_seconds, require_within_time_limit

MAX_RESULTS = 100_000


@dataclass(frozen=True)
class RunSettings:
    """The validated arguments of ``simulate`` that do not depend on the goal."""

    factories: Mapping[str, Factory]
    runs: int
    seed: int
    jobs: int | None
    client: Any
    max_seconds: float
    timeout: float
    progress: Progress | None

    def get_timeout(self, label: str) -> float | None:
        """Return the timeout for a step of the policy ``label``; None for a built-in policy."""
        return None if is_built_in(unwrap_factory(self.factories[label])) else self.timeout

    def create_policy_tasks(self, task: Task) -> dict[str, Task]:
        """Return each policy's task by its label; raise ``InputError`` if ``task`` cannot be simulated."""
        task.tables.get_or_build(convert_rewards)  # Rejects extreme values.
        return {label: _create_policy_task(task, factory) for label, factory in self.factories.items()}

    def choose_job_count(self, by_policy: Sequence[Sequence[PolicyTrial]]) -> int | None:
        """Return the ``jobs`` for these trials; raise ``InputError`` if they would exceed ``max_seconds``."""
        jobs = _resolve_job_count(self.factories, self.jobs, self.client)
        cluster_threads = None if self.client is None else count_client_threads(self.client)
        seconds = estimate_seconds(by_policy, self.runs, self.max_seconds)
        block_count = sum(ceil(self.runs / trial.block_size) for group in by_policy for trial in group)
        require_within_time_limit(seconds, self.max_seconds, block_count, jobs, cluster_threads)
        return count_cores() if jobs is None and seconds > MIN_PARALLEL_SECONDS else jobs

    def run_trials(self, trials: Sequence[PolicyTrial], jobs: int | None, kept_column_count: int) -> list[Moments]:
        """Return the moments of each of ``trials``, with the leading columns of every run."""
        return run_replications(
            trials,
            runs=self.runs,
            seed=self.seed,
            block_size=[trial.block_size for trial in trials],
            kept_column_count=kept_column_count,
            jobs=jobs,
            client=self.client,
            progress=self.progress,
        )


def require_result_count(result_count: int) -> None:
    """Raise ``InputError`` if ``result_count`` exceeds ``MAX_RESULTS``."""
    if result_count > MAX_RESULTS:
        raise InputError(f"that is more than the limit of {MAX_RESULTS:,} results; name fewer parameters")


def _create_policy_task(task: Task, factory: Factory) -> Task:
    """Return a redacted task for one policy, since the caches of ``task`` show which parameters are simulated.

    A built-in or compiled policy is created once, so that it rejects an unsupported task before any work is done.
    """
    is_trusted = is_built_in(unwrap_factory(factory))
    # A built-in policy runs no user code, and can reuse the solutions in those caches.
    if not (is_trusted and task.instance.model_class.is_finite):
        task = replace(task, tables=redact_tables(task.tables))
    if is_trusted or get_capabilities(factory).is_compiled:
        factory(task)
    return task


def parse_time_limit(max_hours: object) -> float:
    """Return ``max_hours`` in seconds."""
    hours = parse_rational(max_hours, "max_hours")
    if hours <= 0:
        raise InputError(f"expected a time above 0, not {format_value(max_hours)}", parameter="max_hours")
    return 3600 * float(min(hours, Fraction(10**30)))


def load_factories(policies: Any) -> dict[str, Factory]:
    """Return the factory of each policy by a unique label."""
    if isinstance(policies, Mapping):
        by_label = {str(label): policy for label, policy in policies.items()}
    else:
        is_single = isinstance(policies, str) or callable(policies) or not isinstance(policies, Iterable)
        by_label = _label_policies([policies] if is_single else policies)
    if not by_label:
        raise InputError("name at least one, such as 'ucb'", parameter="policies")
    return {label: load_factory(policy) for label, policy in by_label.items()}


def _label_policies(policies: Iterable[Any]) -> dict[str, Any]:
    """Label each distinct policy by its name, with a number if the name is taken, as it is for a second lambda."""
    by_label: dict[str, Any] = {}
    for policy in policies:
        label = name = get_policy_name(policy)
        number = 1
        while label in by_label and by_label[label] != policy:
            number += 1
            label = f"{name} #{number}"
        by_label[label] = policy
    return by_label


def _resolve_job_count(factories: Mapping[str, Factory], jobs: int | None, client: Any) -> int | None:
    """Return ``jobs``, or 1 if it is unspecified and a factory cannot be pickled."""
    if jobs == 1 and client is None:
        return jobs
    import cloudpickle

    for label, factory in factories.items():
        try:
            cloudpickle.dumps(factory)
        except Exception as error:
            if jobs is None and client is None:
                return 1
            raise InputError(
                f"policy {format_value(label)} cannot be sent to a worker ({format_value(error)}); "
                f"name it as path.py:factory, or use {format_option('jobs', 1)}"
            ) from error
    return jobs
