"""The built-in networks. Each maps B inputs to [B, actions, atoms] logits."""

import itertools
import math

import torch
from torch import Tensor, nn

from .inputs import Inputs
from .settings import Settings

elu_ = torch.nn.functional.elu_
_ONE = torch.ones(())  # a Python number would be made a tensor at every use


class Perceptron(nn.Module):
    """ELU layers: one stack for all actions, or one for each, run side by side.

    An index stands for its one-hot vector. At this size autograd's bookkeeping costs several
    times the arithmetic, so `backward` gives the same gradient by hand.
    """

    def __init__(self, inputs: Inputs, actions: int, settings: Settings) -> None:
        super().__init__()
        self._actions, self._indexed = actions, inputs.kind == "index"
        self._stacks = stacks = actions if settings.per_action else 1
        stack, self._matmul = ((stacks,), torch.bmm) if stacks > 1 else ((), torch.mm)
        widths = [inputs.size, *settings.hidden, actions * settings.atoms // stacks]
        self.layers: list[tuple[Tensor, Tensor | None]] = []
        for depth, (fan_in, fan_out) in enumerate(itertools.pairwise(widths)):
            bound = math.sqrt(6 / (fan_in + fan_out))  # Glorot's
            bound *= settings.first_layer_scale if depth == 0 else 1
            weight = nn.Parameter(torch.empty(*stack, fan_in, fan_out).uniform_(-bound, bound))
            bias = nn.Parameter(torch.zeros(*stack, 1, fan_out)) if settings.biases else None
            self.register_parameter(f"weight{depth}", weight)
            self.register_parameter(f"bias{depth}", bias)
            self.layers.append((weight, bias))

    def forward(self, batch: Tensor) -> Tensor:
        return self.trace(batch)[1]

    def trace(self, batch: Tensor) -> tuple[list[Tensor], Tensor]:
        """The input of each layer, which `backward` needs, and the logits."""
        stacked = self._stacks > 1
        x = batch.expand(self._stacks, -1, -1) if stacked and not self._indexed else batch
        layer_inputs: list[Tensor] = []
        for weight, bias in self.layers:
            if layer_inputs or not self._indexed:
                layer_inputs.append(elu_(x) if layer_inputs else x)
                x = self._matmul(x, weight)
            else:
                layer_inputs.append(x)
                x = weight.index_select(-2, x)
            if bias is not None:
                x.add_(bias)
        return layer_inputs, x.transpose(0, 1) if stacked else x.view(len(batch), self._actions, -1)

    def backward(self, layer_inputs: list[Tensor], gradient: Tensor) -> None:
        """Set each parameter's `grad`, given the gradient in the logits that `trace` returned."""
        delta = gradient.transpose(0, 1) if self._stacks > 1 else gradient.flatten(1)
        for depth in reversed(range(len(layer_inputs))):
            (weight, bias), layer_input = self.layers[depth], layer_inputs[depth]
            if bias is not None:
                torch.sum(delta, -2, keepdim=True, out=bias.grad)
            if depth or not self._indexed:
                self._matmul(layer_input.mT, delta, out=weight.grad)
            elif weight.grad is not None:
                weight.grad.zero_().index_add_(-2, layer_input, delta)
            if depth:
                # ELU's slope is min(y, 0) + 1, where y is its output.
                delta = self._matmul(delta, weight.mT).mul_(layer_input.clamp_max(0).add_(_ONE))


class Convolutional(nn.Module):
    """Strided convolutions down to a few cells a side, and then a perceptron."""

    def __init__(self, inputs: Inputs, actions: int, settings: Settings) -> None:
        super().__init__()
        layers: list[nn.Module] = []
        channels, *sides = inputs.shape
        while not layers or min(sides) > 12:
            kernel, stride = (8, 4) if min(sides) > 48 else (4, 2) if min(sides) > 12 else (3, 1)
            width = min(16 << len(layers) // 2, 64)
            layers += [nn.Conv2d(channels, width, kernel, stride), nn.ReLU(inplace=True)]
            channels, sides = width, [(side - kernel) // stride + 1 for side in sides]
        self.features = nn.Sequential(*layers, nn.Flatten())
        flat = inputs._replace(kind="vector", size=channels * math.prod(sides))
        self.head = Perceptron(flat, actions, settings)

    def forward(self, batch: Tensor) -> Tensor:
        logits: Tensor = self.head(self.features(batch))
        return logits
