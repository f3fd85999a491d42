"""Name what is tested, and find the command-line arguments that test it again."""

import inspect
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from ata_verify.conformance.execution.command_lines import build_arguments, join_command
from ata_verify.conformance.execution.program import parse_command
from ata_verify.policies.loading import get_policy_name
from ata_verify.policies.protocol import Factory


class Source(NamedTuple):
    """A policy, a program or a trace. ``arguments`` select it on the command line; they are empty if none can."""

    name: str
    arguments: list[str]

    def build_replay_arguments(self, rule: str, options: Mapping[str, Any], **flags: object) -> tuple[str, ...]:
        """Return the arguments of ``ata-verify conform``, or none if the factory or a formula is a Python object."""
        if not self.arguments or any(map(callable, options.values())):
            return ()
        return *self.arguments, *build_arguments(rule=rule, option=options, **flags)


def identify_source(
    policy: str | Factory | None, command: str | Sequence[str] | None = None, trace_path: str | None = None
) -> Source:
    """Return the source for the one argument that is not ``None``."""
    if trace_path is not None:
        return Source(trace_path, build_arguments(trace=trace_path))
    if command is not None:
        command_line = join_command(parse_command(command))
        return Source(command_line, build_arguments(command=command_line))
    import_path = policy if isinstance(policy, str) else _find_import_path(policy)
    return Source(get_policy_name(policy or ""), [import_path] if import_path else [])


def _find_import_path(factory: object) -> str | None:
    """Return ``module:name`` or ``path.py:name``, or ``None`` if ``factory`` cannot be imported."""
    module = inspect.getmodule(factory)
    name = getattr(factory, "__qualname__", "")
    file = getattr(module, "__file__", None)
    if not module or not file or module.__name__ == "__main__" or vars(module).get(name) is not factory:
        return None
    return f"{module.__name__ if module.__package__ else file}:{name}"
