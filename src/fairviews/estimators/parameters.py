"""Rules for the estimators' parameters, checked when a fit starts."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

import numpy as np

from fairviews._utils.errors import InputError

MAX_CLUSTERS = 2_000
AUTO_RANGE = (2, 50)


@dataclass(frozen=True)
class Rule:
    """A test of a value, and what it asks for in words. `a | b` accepts what either does."""

    accepts: Callable[[Any], bool]
    wanted: str

    def __or__(self, other: Rule) -> Rule:
        return Rule(
            lambda value: self.accepts(value) or other.accepts(value),
            f"{self.wanted}, or {other.wanted}",
        )


def instance(kinds: Any, wanted: str) -> Rule:
    return Rule(lambda value: isinstance(value, kinds), wanted)


def one_of(*words: str) -> Rule:
    return Rule(lambda v: isinstance(v, str) and v in words, " or ".join(map(repr, words)))


def whole(least: int, most: float = math.inf) -> Rule:
    span = f"{least} or more" if most == math.inf else f"from {least} to {most:,}"
    return Rule(lambda v: _is(Integral, v) and least <= v <= most, f"a whole number, {span}")


def _is(kind: Any, value: Any) -> bool:
    return isinstance(value, kind) and not isinstance(value, bool)


def _is_range(value: Any) -> bool:
    pair = isinstance(value, tuple | list) and len(value) == 2
    return pair and all(map(whole(2, MAX_CLUSTERS).accepts, value)) and value[0] <= value[1]


NONE = Rule(lambda value: value is None, "None")
BOOLEAN = instance(bool | np.bool_, "True or False")
CALLABLE = Rule(callable, "a function")
POSITIVE = Rule(lambda v: _is(Real, v) and 0 < v < math.inf, "a number above 0")
NOT_NEGATIVE = Rule(lambda v: _is(Real, v) and 0 <= v < math.inf, "a number, 0 or more")
BALANCE = Rule(lambda v: _is(Real, v) and 0 < v <= 1, "above 0 and at most 1") | NONE

SHARED_RULES = {
    "n_clusters": whole(1, MAX_CLUSTERS)
    | Rule(_is_range, "a pair (low, high) of such numbers from 2 up")
    | one_of("auto"),
    "min_balance": BALANCE,
    "group_blind": BOOLEAN,
    "min_cluster_size": whole(1) | NONE,
    "transforms": instance(Mapping, "a dict of view name to transform") | NONE,
    "views": instance(Mapping, "a dict of view name to columns") | NONE,
    "n_jobs": Rule(lambda v: _is(Integral, v) and v != 0, "a whole number other than 0") | NONE,
    "verbose": whole(0) | BOOLEAN,
    "random_state": whole(0)
    | instance(np.random.Generator | np.random.RandomState, "a Generator or RandomState")
    | NONE,
}


def check_parameters(values: Mapping[str, Any], rules: Mapping[str, Rule]) -> None:
    for name, value in values.items():
        if name in rules and not rules[name].accepts(value):
            raise InputError(f"{name} must be {rules[name].wanted}. It is {value!r}.")


def as_generator(random_state: Any) -> np.random.Generator:
    """A RandomState gives a seed: its own bit generator cannot spawn the streams of blocks."""
    if isinstance(random_state, np.random.RandomState):
        random_state = random_state.randint(2**31 - 1, size=4)
    return np.random.default_rng(random_state)


def cluster_range(n_clusters: Any) -> tuple[int, int]:
    """The least and the most clusters that the parameter allows."""
    if isinstance(n_clusters, str):
        return AUTO_RANGE
    low, high = np.broadcast_to(n_clusters, 2)
    return int(low), int(high)
