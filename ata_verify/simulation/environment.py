"""The controlled process under one true parameter."""

from collections.abc import Callable, Iterator
from fractions import Fraction
from itertools import accumulate, chain
from typing import Any

import numpy as np
from numpy.random import Generator

from ata_verify.arithmetic.array_types import Indices
from ata_verify.errors import InputError, format_value
from ata_verify.model.families.multinomial import create_multinomial_sampler
from ata_verify.model.instance import Instance
from ata_verify.policies.kernel import RewardSource

_NOISE_BATCH_SIZE = 512


class DrawBuffer:
    """Independent indices, drawn in proportion to ``masses``. Those before ``position`` have been consumed."""

    def __init__(self, masses: list[Fraction], random: Generator) -> None:
        *partial_sums, total = accumulate(masses)
        self._thresholds = np.array([float(partial_sum / total) for partial_sum in partial_sums])
        self._random = random
        self._draws: Indices = np.empty(0, dtype=np.intp)
        self.position = 0

    def peek_draws(self, draw_count: int) -> Indices:
        """Return the next ``draw_count`` indices without consuming them."""
        if self.position + draw_count > len(self._draws):
            uniforms = self._random.random(draw_count + _NOISE_BATCH_SIZE)
            if len(self._thresholds) == 1:  # A comparison is several times faster than a search.
                new_draws = uniforms >= self._thresholds[0]
            else:
                new_draws = self._thresholds.searchsorted(uniforms, side="right")
            self._draws = np.concatenate((self._draws[self.position :], new_draws))
            self.position = 0
        return self._draws[self.position : self.position + draw_count]


class Environment:
    """The laws of the parameter ``theta``, sampled with the generator ``random``."""

    def __init__(self, instance: Instance, theta: int, random: Generator) -> None:
        self.family = instance.law_family
        self.gaps = np.array([float(gap) for gap in instance.get_gaps(theta)])
        self._random = random
        self._laws = [instance.get_law(theta, control) for control in range(len(instance.controls))]
        if float(max(instance.get_means(theta))) > self.family.max_sampled_mean:
            limit = f"{self.family.max_sampled_mean:g}".replace("e+", "e")
            name = format_value(instance.parameters[theta])
            raise InputError(f"parameter {name}: {self.family.title_with_article} mean is above {limit}")

    def generate_noise(self) -> Iterator[float]:
        """Return an infinite iterator over the arguments for the functions of ``create_samplers``."""
        batches = iter(lambda: self.family.sample_noise(self._random, _NOISE_BATCH_SIZE).tolist(), None)
        return chain.from_iterable(batches)

    def create_samplers(self) -> list[Callable[[float], Any]]:
        """Return, by control, the function from a noise variate to an observation."""
        return [self.family.bind_sampler(law, self._random) for law in self._laws]

    def create_count_samplers(self) -> list[Callable[[int], list[int]]]:
        """Return, by control, the function from a number of uses to the count of each state."""
        return [create_multinomial_sampler(law, self._random) for law in self._laws]

    def create_draw_buffer(self, controls: tuple[int, ...], weights: tuple[float, ...]) -> DrawBuffer:
        """Return a buffer of pairs of a control, drawn by ``weights``, and its state."""
        masses = [Fraction(weight) * p for u, weight in zip(controls, weights, strict=True) for p in self._laws[u]]
        return DrawBuffer(masses, self._random)

    def create_reward_source(self, reward_table: list[list[float]]) -> RewardSource:
        """Return the laws, and the rewards r(x, u) of ``reward_table``, as a compiled kernel reads them."""
        parameters = np.array([self.family.get_sampler_parameters(law) for law in self._laws])
        return RewardSource(self.family, parameters, np.array(reward_table, ndmin=2), self._random)
