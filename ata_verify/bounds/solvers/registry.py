"""Selection of the solver for a class, a goal and a family."""

from collections.abc import Iterator

from ata_verify.bounds.solvers.base import Solver
from ata_verify.bounds.solvers.finite_set import FiniteSetSolver
from ata_verify.errors import InputError
from ata_verify.model.goals import Goal
from ata_verify.model.instance import Instance


def iterate_solver_types() -> Iterator[type[Solver]]:
    """Yield the solvers by preference. The others are imported when reached, which shortens start-up."""
    yield FiniteSetSolver

    from ata_verify.bounds.solvers.diagonal import LaiRobbinsSolver, ThresholdSolver
    from ata_verify.bounds.solvers.explicit_rows import ExplicitRowSolver
    from ata_verify.bounds.solvers.pairs import PairSolver

    yield from (LaiRobbinsSolver, ThresholdSolver, PairSolver, ExplicitRowSolver)

    from ata_verify.bounds.solvers.convex.k_inf import KInfSolver
    from ata_verify.bounds.solvers.convex.solver import ConvexSolver

    yield from (KInfSolver, ConvexSolver)


def find_solver_type(instance: Instance, goal: Goal) -> type[Solver] | None:
    """Return the preferred solver for ``goal`` on ``instance``, or ``None`` if no solver accepts them."""
    return next((candidate for candidate in iterate_solver_types() if candidate.accepts(instance, goal)), None)


def require_solver_type(instance: Instance, goal: Goal) -> type[Solver]:
    """Return the preferred solver for ``goal`` on ``instance``, or raise ``InputError``."""
    if solver_type := find_solver_type(instance, goal):
        return solver_type
    raise InputError(
        f"{goal.name} is not supported in the {instance.model_class.name} class of {instance.law_family.title} laws; "
        'list the parameters and remove structure, or use structure = "unstructured"',
        parameter="goal",
    )
