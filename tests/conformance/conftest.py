from math import inf

import pytest

from ata_verify.conformance.execution import isolation
from ata_verify.conformance.runner import live


@pytest.fixture(autouse=True)
def disable_default_time_budget(monkeypatch):
    """Keep verdicts independent of the machine's load."""
    monkeypatch.setattr(live, "DEFAULT_TIME_BUDGET", inf)


@pytest.fixture
def in_process_cli(cli, monkeypatch):
    """Run the command line without starting a process for the policy, in tests of anything but that process."""
    monkeypatch.setattr(isolation, "AVAILABLE", False)
    return cli
