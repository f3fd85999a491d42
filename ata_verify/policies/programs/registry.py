"""The registry of float programs."""

from ata_verify.errors import InputError
from ata_verify.model.goals import Goal
from ata_verify.model.instance import Instance
from ata_verify.policies.programs.base import FloatProgram
from ata_verify.policies.programs.convex import ConvexProgram
from ata_verify.policies.programs.explicit_rows import ExplicitRowProgram
from ata_verify.policies.programs.finite import FiniteProgram
from ata_verify.policies.programs.k_inf import KInfProgram
from ata_verify.policies.programs.unimodal import UnimodalProgram
from ata_verify.policies.programs.unstructured import UnstructuredProgram

PROGRAMS: tuple[type[FloatProgram], ...] = (
    FiniteProgram,
    UnstructuredProgram,
    KInfProgram,
    ExplicitRowProgram,
    ConvexProgram,
)
CLASS_PROGRAMS: dict[str, type[FloatProgram]] = {"unimodal": UnimodalProgram}
"""By the name of a class, the program that replaces all of ``PROGRAMS`` for it."""


def create_program(instance: Instance, goal: Goal) -> FloatProgram:
    """Return the first registered program that accepts the class of ``instance`` and ``goal``."""
    goal.validate_table(instance)
    class_program = CLASS_PROGRAMS.get(instance.model_class.name)
    for program_type in [class_program] if class_program else PROGRAMS:
        if program_type.accepts(instance, goal):
            return program_type(instance, goal)
    subject = f"the {instance.model_class.name} class of {instance.law_family.title} laws"
    raise InputError(f"{goal.name} is not supported in {subject}", parameter="goal")
