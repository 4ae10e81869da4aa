"""A network's parameters as one flat vector, so that Adam or a copy is a single pass."""

import torch
from torch import Tensor, nn


def flatten(network: nn.Module) -> tuple[Tensor, Tensor]:
    """Make each parameter and its `grad` views of two vectors, and return those."""
    parameters = [p for p in network.parameters() if p.requires_grad]
    values = torch.cat([p.detach().reshape(-1) for p in parameters])
    gradient = torch.zeros_like(values)
    sizes = [p.numel() for p in parameters]
    for p, value, grad in zip(
        parameters, *(v.split_with_sizes(sizes) for v in (values, gradient)), strict=True
    ):
        p.data, p.grad = value.view_as(p), grad.view_as(p)
    return values, gradient


class Adam:
    """Kingma and Ba's rule. torch.optim's costs more to call than the rest of an update."""

    def __init__(
        self, values: Tensor, gradient: Tensor, rate: float, momentum: float, epsilon: float
    ) -> None:
        self._values, self._gradient = values, gradient
        self.rate, self._momentum, self._epsilon = rate, momentum, epsilon
        self._mean, self._square = torch.zeros_like(values), torch.zeros_like(values)
        self._steps = torch.zeros((), device=values.device)
        self._lists: tuple[list[Tensor], ...] = (
            [values],
            [gradient],
            [self._mean],
            [self._square],
            [],
            [self._steps],
        )

    def step(self) -> None:
        self._steps += 1
        # Private, but each public way makes a whole update a tenth slower. A test holds it to them.
        torch._fused_adam_(
            *self._lists,
            lr=self.rate,
            beta1=self._momentum,
            beta2=0.999,
            weight_decay=0.0,
            eps=self._epsilon,
            amsgrad=False,
            maximize=False,
        )

    def tensors(self) -> dict[str, Tensor]:
        return {"adam.mean": self._mean, "adam.square": self._square, "adam.steps": self._steps}
