"""Record the scheme's draws from α(θ) as trials of the frequency test."""

from ata_verify.conformance.rules.ata.constants import Constants
from ata_verify.conformance.rules.ata.messages import format_alpha
from ata_verify.conformance.rules.ata.parameter_table import Parameter
from ata_verify.conformance.rules.frequency import FrequencyTest

_EVALUATION_INTERVAL = 1024  # Draws.


class DrawRecorder:
    """The draws of one run."""

    def __init__(self, constants: Constants, frequency_test: FrequencyTest) -> None:
        self._constants = constants
        self._frequency_test = frequency_test
        self._alpha_texts: dict[Parameter, str] = {}
        self._previous_draws: dict[Parameter, int] = {}

    def skip_draw(self, theta: Parameter) -> None:
        """Note a choice that may have been a draw from α(θ), so that the next is not compared with an older one."""
        self._previous_draws.pop(theta, None)

    def add_draw(self, theta: Parameter, branch: str, support: frozenset[int], control: int) -> None:
        """Add a draw of ``control`` from α(θ), which is positive on ``support``, in ``branch``."""
        frequency_test, instance = self._frequency_test, self._constants.task.instance
        alpha = self._constants.get_alpha(theta)
        kind = "the first draw (C2first)" if branch == "C2first" else "a draw (C2b2b)"
        if theta not in self._alpha_texts:
            self._alpha_texts[theta] = format_alpha(self._constants, theta)
        for u in support:
            event = f"{kind} from {self._alpha_texts[theta]} gave {instance.controls[u]}"
            frequency_test.add_trial(event, alpha[u], u == control)
            frequency_test.instances.setdefault(event, instance)
        mode = alpha.index(max(alpha))
        frequency_test.add_trial(f"{kind} gave the control with the largest α", alpha[mode], control == mode)
        if (previous := self._previous_draws.get(theta)) is not None:
            frequency_test.add_trial("a draw repeated the one before it", alpha[previous], control == previous)
        self._previous_draws[theta] = control
        frequency_test.draw_count += 1
        if frequency_test.draw_count % _EVALUATION_INTERVAL == 0:
            frequency_test.evaluate()
