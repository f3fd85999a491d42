"""The 1989 scheme in plain Python, written from the paper. It imports nothing from ata_verify.

ata-verify conform examples/policies/scheme.py:Scheme

Each definition of Section IV is one method, so a subclass can change one at a time (see broken.py).
"""

import math
import random
from collections import Counter, defaultdict
from fractions import Fraction
from functools import cache


class Scheme:
    def __init__(self, task):
        self.task = task
        self.laws = task.probabilities  # By [θ][u][x].
        self.rng = random.Random(task.seed)
        self.controls = range(task.n_controls)
        self.thetas = range(len(task.means))
        self.best = [self.find_best_control(theta) for theta in self.thetas]  # u*(θ), by θ.
        self.thetas_by_law = [self.group_by_law(u) for u in self.controls]
        self.alike = cache(self.alike)  # It is needed at every step.
        self.step_count = 0
        self.state_counts = [[0] * len(law) for law in self.laws[0]]
        self.fitting_thetas = [set() for _ in self.controls]  # The parameters that each control's measure fits.
        self.c3_position = 0
        # By θ.
        self.visit_counts = Counter()
        self.shortfall_counts = Counter()  # The odd-numbered visits at which Λ ≤ K.
        self.cycle_positions = Counter()
        self.ratios = defaultdict(dict)  # The likelihood ratio against each member of B(θ).
        self.drawn_theta = None  # The θ whose ratios the next observation updates.

    # The sets of (4.2) to (4.4).

    def find_best_control(self, theta):
        return max(self.controls, key=lambda u: self.task.means[theta][u])

    def have_same_law(self, theta, other, u):
        return self.laws[theta][u] == self.laws[other][u]

    def alike(self, theta):
        """Return the parameters that have the law of θ on the control u*(θ)."""
        return [other for other in self.thetas if self.have_same_law(theta, other, self.best[theta])]

    def find_B(self, theta):
        best = self.best[theta]
        return [other for other in self.alike(theta) if self.best[other] != best]

    def find_S(self, theta):
        best = self.best[theta]
        return [other for other in self.alike(theta) if self.best[other] == best]

    def find_U_S(self, theta):
        S = self.find_S(theta)
        return [u for u in self.controls if not all(self.have_same_law(theta, other, u) for other in S)]

    # The neighbourhoods of (4.1).

    def group_by_law(self, u):
        """Return each distinct law of control u, with the parameters that have it."""
        groups = defaultdict(set)
        for theta in self.thetas:
            groups[self.laws[theta][u]].add(theta)
        return groups

    def get_epsilon(self, u):
        return self.task.epsilon[u]

    def compute_measure(self, u):
        use_count = sum(self.state_counts[u])
        return [Fraction(count, use_count) for count in self.state_counts[u]]

    def compute_distance(self, measure, law):
        return max(abs(q - p) for q, p in zip(measure, law, strict=True))

    def is_in_neighbourhood(self, u, law):
        return self.compute_distance(self.compute_measure(u), law) < self.get_epsilon(u)

    def estimate_parameter(self):
        return min(set.intersection(*self.fitting_thetas), default=None)

    # The likelihood ratio Λ of (4.7), and its threshold K.

    def compute_ratio_factor(self, theta, other, u, x):
        return self.laws[theta][u][x] / self.laws[other][u][x]

    def update_ratios(self, theta, u, x):
        ratios = self.ratios[theta]
        for other in self.find_B(theta):
            ratios[other] = ratios.get(other, 1) * self.compute_ratio_factor(theta, other, u, x)

    def list_ratios(self, theta):
        return [self.ratios[theta].get(other, 1) for other in self.find_B(theta)]

    def compute_ratio(self, theta):
        return min(self.list_ratios(theta))

    def get_exponent(self):
        return self.task.exponent

    def get_stage(self, theta):
        return self.step_count + 1

    def compute_threshold(self, stage):
        return stage * math.log(stage) ** self.get_exponent()

    # The draws from α(θ).

    def get_alpha(self, theta):
        return self.task.alpha[theta]

    def sample_alpha(self, theta):
        return self.rng.choices(self.controls, self.get_alpha(theta))[0]

    def draw_control(self, theta):
        self.drawn_theta = theta
        return self.sample_alpha(theta)

    # The branches of Section IV-B.

    def select(self):
        if self.step_count < len(self.controls):
            return self.step_count
        return self.select_for_estimate(self.estimate_parameter())

    def select_for_estimate(self, theta):
        if theta is None:
            return self.select_c3()
        if not self.find_B(theta):  # C1
            return self.best[theta]
        self.visit_counts[theta] += 1
        if self.visit_counts[theta] == 1:
            return self.select_c2_first(theta)
        if self.is_even_visit(theta):  # C2a
            return self.best[theta]
        return self.select_c2b(theta)

    def is_even_visit(self, theta):
        return self.visit_counts[theta] % 2 == 0

    def is_square(self, count):
        return math.isqrt(count) ** 2 == count

    def select_c3(self):
        self.c3_position += 1
        return self.c3_position % len(self.controls)

    def select_c2_first(self, theta):
        return self.draw_control(theta)

    def select_c2b(self, theta):
        if self.compute_ratio(theta) > self.compute_threshold(self.get_stage(theta)):
            return self.select_c2b1(theta)
        self.shortfall_counts[theta] += 1
        if not self.is_square(self.shortfall_counts[theta]):  # C2b2b
            return self.draw_control(theta)
        cycle = self.find_U_S(theta)
        return self.select_c2b2a(theta, cycle) if cycle else self.select_free(theta)

    def select_c2b1(self, theta):
        return self.best[theta]

    def select_c2b2a(self, theta, cycle):
        self.cycle_positions[theta] += 1
        return cycle[self.cycle_positions[theta] % len(cycle)]

    def select_free(self, theta):
        # The paper does not define C2b2a when U(S(θ)) is empty.
        return self.draw_control(theta)

    def observe(self, u, x):
        self.step_count += 1
        self.state_counts[u][x] += 1
        groups = [thetas for law, thetas in self.thetas_by_law[u].items() if self.is_in_neighbourhood(u, law)]
        self.fitting_thetas[u] = set().union(*groups)
        if self.drawn_theta is not None:
            self.update_ratios(self.drawn_theta, u, x)
            self.drawn_theta = None
