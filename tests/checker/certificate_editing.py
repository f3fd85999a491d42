"""Edits of certificates, for the tests of the checker."""

from fractions import Fraction

import numpy as np

from ata_verify import checker


def iterate_paths(value, prefix=()):
    """Yield the path, as a tuple of keys and indices, of every value nested in ``value``."""
    if not isinstance(value, dict | list):
        return
    for key, child in value.items() if isinstance(value, dict) else enumerate(value):
        yield (*prefix, key)
        yield from iterate_paths(child, (*prefix, key))


def get_at_path(value, path):
    for key in path:
        value = value[key]
    return value


def mutate_section(section, random):
    """Delete, replace, rename or perturb one value nested in ``section``, in place."""
    paths = list(iterate_paths(section))
    if not paths:
        return
    *parent_path, key = random.choice(paths)
    parent = get_at_path(section, parent_path)
    draw, value = random.random(), parent[key]
    if draw < 0.1:
        del parent[key]
    elif draw < 0.2:
        parent[key] = random.choice([None, True, 0.5, -1, [], {}, "", "t1", [[]], {"t1": "1"}])
    elif draw < 0.35 and isinstance(parent, dict):
        parent[random.choice(["t0", "t1", "t2", "t3", "u0", "u1", "u2"])] = parent.pop(key)
    elif isinstance(value, str) and checker.NUMBER_PATTERN.fullmatch(value):
        delta = Fraction(random.choice([-1, 1]), 10 ** random.choice([0, 1, 3, 12, 17, 19, 40]))
        is_relative = random.random() < 0.8
        parent[key] = str(Fraction(value) * (1 + delta) if is_relative else Fraction(value) + delta)


def make_non_json_values():
    cyclic_list, cyclic_dict, deep_list, deep_tuple, deep_dict = [], {}, [], (), {}
    cyclic_list += [cyclic_list, cyclic_list]
    cyclic_dict["u1"] = cyclic_dict
    for _ in range(20_000):
        deep_list, deep_tuple, deep_dict = [deep_list], (deep_tuple,), {"u1": deep_dict}
    other_types = [b"1", {1}, (1, 2), 1j, Fraction(1, 2), object(), np.zeros(2), np.int64(1), {1: 1}, {10**5000: 1}]
    return [10**5000, -(10**4300), cyclic_list, cyclic_dict, deep_list, deep_tuple, deep_dict, *other_types]
