"""Ways to rank actions by their return distributions (Moerland et al., 2018)."""

import random

import numpy as np

from .returns import Floats


def scores(
    policy: str, probabilities: Floats, atoms: Floats, ucb_scale: float, rng: random.Random
) -> Floats:
    """A score for each action, from distributions [A, N] on atoms [N]."""
    if policy == "thompson":
        draws = np.array([[rng.random()] for _ in probabilities])
        return np.asarray(atoms[(probabilities.cumsum(1)[:, :-1] < draws).sum(1)])
    means = probabilities @ atoms
    if policy == "ucb":
        return means + ucb_scale * np.sqrt((probabilities * (atoms - means[:, None]) ** 2).sum(1))  # type: ignore[no-any-return]
    return means


def with_optimistic_prior(
    values: list[float], tries: list[int], pseudo_count: float, best: float
) -> list[float]:
    """Each value as if `pseudo_count` further tries had all had the `best` return.

    Where outcomes are random, an action that was unlucky at first is otherwise never tried again.
    """
    return [
        (n * value + pseudo_count * best) / (n + pseudo_count)
        for value, n in zip(values, tries, strict=True)
    ]
