"""The learning rule, as pure functions. Equation numbers are those of Markussen (2018).

Shapes: B transitions, A actions, N atoms.
"""

import math

import torch
from torch import Tensor


def project(positions: Tensor, probabilities: Tensor) -> Tensor:
    """Share each atom's mass between the two atoms on either side of where it has moved.

    Algorithm 2, lines 15 to 19, except that mass which lands exactly on an atom is kept.

    Args:
        positions: [B, N], b_j = (T z_j - V_min) / delta z.
        probabilities: [B, N], p_j.

    Returns:
        [B, N], m_i.
    """
    rows, atoms = probabilities.shape
    positions = positions.clamp(0, atoms - 1)
    lower = positions.long()
    upper_share = probabilities * positions.frac()
    mass = probabilities.new_zeros(rows, atoms + 1)  # the spare column only ever gets 0
    mass.scatter_add_(1, lower, probabilities - upper_share)
    mass[:, 1:].scatter_add_(1, lower, upper_share)
    return mass[:, :atoms]


def shifted_atoms(offsets: Tensor, slopes: Tensor, atoms: Tensor) -> Tensor:
    """T z_j = offset + slope z_j: [B, 1], [B, 1] and [N] give [B, N]. See `mixed_target`."""
    return torch.addcmul(offsets, slopes, atoms)


def expected_values(probabilities: Tensor, atoms: Tensor) -> Tensor:
    """Q(s, a) = E Z(s, a): [B, A, N] and [N] give [B, A]."""
    return probabilities @ atoms


def double_q_choice(values: Tensor, forbidden: Tensor | None) -> Tensor:
    """a* = argmax_a Q(s', a), by the online network's values (2.20): [B, A] gives [B]."""
    return (values if forbidden is None else values.masked_fill(forbidden, -math.inf)).argmax(1)


def overlap_with_uniform(probabilities: Tensor) -> Tensor:
    """The Bhattacharyya coefficient, sum_i sqrt(p_i / N), over the last axis."""
    return probabilities.sqrt().sum(-1).mul_(probabilities.shape[-1] ** -0.5)


def hellinger_from_uniform(probabilities: Tensor) -> Tensor:
    """d(s, a) = H(Z(s, a), uniform) (4.1, 4.2), over the last axis. H^2 is 1 - overlap."""
    return overlap_with_uniform(probabilities).neg_().add_(1).relu_().sqrt_()


def kl_from_uniform(probabilities: Tensor) -> Tensor:
    """D_KL(Z(s, a) | uniform) = sum_i p_i ln(N p_i), over the last axis."""
    return torch.xlogy(probabilities, probabilities * probabilities.shape[-1]).sum(-1)


def hellinger_bonus(probabilities: Tensor) -> Tensor:
    """r+ / beta = exp(-d(s)), with d(s) = sum_a d(s, a) (4.3): [B, A, N] gives [B]."""
    return hellinger_from_uniform(probabilities).sum(1).neg_().exp_()


def kl_bonus(probabilities: Tensor) -> Tensor:
    """As `hellinger_bonus`, with the KL divergence for d(s, a)."""
    return kl_from_uniform(probabilities).sum(1).neg_().exp_()


def inverse_bonus(probabilities: Tensor) -> Tensor:
    """r+ / beta = 1 / d(s), at most 10: a guess at the form before the exponential scaling."""
    return hellinger_from_uniform(probabilities).sum(1).clamp_(min=0.1).reciprocal_()


def novelty(probabilities: Tensor) -> Tensor:
    """(1 - d(s, a)^2)^16, over the last axis: 1 for an untried action, and then near 0."""
    return overlap_with_uniform(probabilities).pow_(16)


def fading_bonus(probabilities: Tensor) -> Tensor:
    """r+ / beta = the novelty of the newest action in s: [B, A, N] gives [B]."""
    return novelty(probabilities).amax(1)


DISTRIBUTION_BONUSES = {
    "hellinger": hellinger_bonus,
    "kl": kl_bonus,
    "inverse": inverse_bonus,
    "fading": fading_bonus,
}


def cross_entropy(logits: Tensor, target: Tensor) -> Tensor:
    """-sum_i m_i log p_i(s, a), the output of Algorithm 2, as a mean over [B, N]."""
    return -(target * logits.log_softmax(1)).sum(1).mean()


def cross_entropy_gradient(probabilities: Tensor, target: Tensor, weights: Tensor) -> Tensor:
    """The gradient of `cross_entropy` in all logits, [B, A, N].

    `target` is [B, 1, N]; `weights`, [B, A, 1], is 1 / B at the action taken and 0 elsewhere.
    """
    return (probabilities - target).mul_(weights)
