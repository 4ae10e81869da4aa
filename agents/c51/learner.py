"""One update of the online network toward the target network: Algorithm 2 of the thesis."""

import copy
from collections.abc import Callable
from typing import Any

import torch
from numpy.typing import NDArray
from torch import Tensor, nn

import glue

from . import rules
from .experience import Batch
from .networks import Perceptron
from .replay import EARNS, OFFSET, SLOPE
from .returns import Support
from .settings import Settings
from .weights import Adam, flatten

Loss = Callable[[Tensor, Tensor], Tensor]


def checked_device(name: str) -> torch.device:
    try:
        return torch.empty(0, device=name).device
    except (RuntimeError, AssertionError) as error:
        reason = str(error).splitlines()[0]
        raise glue.ParameterError(f"torch cannot use the device {name!r}: {reason}") from None


class Learner:
    """With no `loss` of the user's and the built-in network, gradients skip autograd."""

    def __init__(
        self,
        network: nn.Module,
        loss: Loss | None,
        settings: Settings,
        support: Support,
        actions: int,
    ) -> None:
        self._settings, self._device = settings, checked_device(settings.device)
        self.online = network.to(self._device)
        self._target = copy.deepcopy(self.online).eval()
        self._weights, self._gradient = flatten(self.online)
        self._target_weights, _ = flatten(self._target)
        rate, momentum = settings.learning_rate or 0, settings.momentum or 0
        self._adam = Adam(self._weights, self._gradient, rate, momentum, settings.adam_epsilon)
        self._loss = loss or rules.cross_entropy
        self._by_hand = type(network) is Perceptron and loss is None
        self._buffers = list(zip(self._target.buffers(), self.online.buffers(), strict=True))
        self._bonus = rules.DISTRIBUTION_BONUSES.get(settings.bonus)
        self._rows = torch.arange(settings.batch, device=self._device)
        self._shares = torch.eye(actions, device=self._device).div_(settings.batch).unsqueeze(2)
        self.use_support(support)

    def use_support(self, support: Support) -> None:
        self.support = support
        self.atoms = torch.linspace(*support, self._settings.atoms, device=self._device)
        self._spacing = (support.high - support.low) / (self._settings.atoms - 1)

    @torch.no_grad()
    def distributions(self, frames: NDArray[Any]) -> Tensor:
        """[B, A, N], for B encoded observations."""
        if self._by_hand:
            return self.online.forward(self._inputs(frames)).softmax(2)  # type: ignore[no-any-return]
        logits: Tensor = self.online.eval()(self._inputs(frames))
        return logits.softmax(2)

    def update(self, batch: Batch) -> Tensor:
        """Learn, and return the distributions [A, N] that the newest observation had before."""
        size, inputs = self._settings.batch, self._inputs(batch.frames)
        actions = self._tensor(batch.actions)
        if self._by_hand:
            assert isinstance(self.online, Perceptron)
            with torch.inference_mode():
                seen, logits = self.online.trace(inputs)
                taken, following, newest = logits.softmax(2).split_with_sizes((size, size, 1))
                target = self._targets(batch, inputs[size:-1], following)
                shares = self._shares.index_select(0, actions)
                self.online.backward(seen, rules.cross_entropy_gradient(taken, target, shares))
                self._adam.step()
            return newest[0]
        with torch.no_grad():
            following, newest = (
                self.online.eval()(inputs[size:]).softmax(2).split_with_sizes((size, 1))
            )
            target = self._targets(batch, inputs[size:-1], following)
        self._gradient.zero_()
        self._loss(self.online.train()(inputs[:size])[self._rows, actions], target).backward()  # type: ignore[no-untyped-call]
        self._adam.step()
        return newest[0]  # type: ignore[no-any-return]

    def sync_target(self) -> None:
        self._target_weights.copy_(self._weights)
        for target, online in self._buffers:
            target.copy_(online)

    def save(self) -> dict[str, Any]:
        tensors = {name: tensor.cpu().numpy() for name, tensor in self._tensors().items()}
        return {"support": self.support, "tensors": tensors}

    def load(self, state: dict[str, Any]) -> None:
        self.use_support(Support(*state["support"]))
        shapes = {name: tuple(tensor.shape) for name, tensor in self._tensors().items()}
        if shapes != {name: array.shape for name, array in state["tensors"].items()}:
            raise glue.ParameterError("the saved agent's network has another shape")
        for name, tensor in self._tensors().items():
            tensor.copy_(torch.from_numpy(state["tensors"][name]))

    def _targets(self, batch: Batch, next_inputs: Tensor, following: Tensor) -> Tensor:
        """m, [B, N], given the online network's distributions [B, A, N] in s'."""
        forbidden = None if batch.forbidden is None else self._tensor(batch.forbidden)
        best = rules.double_q_choice(following, self.atoms, forbidden)
        future = self._target.forward(next_inputs)[self._rows, best].softmax(1)
        # In units of atoms from the lowest, which spares the projection a pass of its own.
        scaled = batch.targets.T[:, :, None] / self._spacing
        scaled[OFFSET] -= self.support.low / self._spacing
        terms = self._tensor(scaled).unbind()
        offsets = terms[OFFSET]
        if self._bonus:
            bonuses = self._bonus(following).unsqueeze(1)
            offsets = torch.addcmul(offsets, bonuses, terms[EARNS], value=self._settings.beta)
        target = rules.project(rules.shifted_atoms(offsets, terms[SLOPE], self.atoms), future)
        if batch.doubts is not None:
            target = target.lerp(
                target.new_full((1,), 1 / len(self.atoms)), self._tensor(batch.doubts)
            )
        return target

    def _tensor(self, array: NDArray[Any]) -> Tensor:
        tensor = torch.from_numpy(array)
        return tensor if self._settings.device == "cpu" else tensor.to(self._device)

    def _inputs(self, frames: NDArray[Any]) -> Tensor:
        tensor = self._tensor(frames)
        return tensor / 255 if tensor.dtype is torch.uint8 else tensor

    def _tensors(self) -> dict[str, Tensor]:
        tensors = {"online": self._weights, "target": self._target_weights, **self._adam.tensors()}
        for side, network in (("online", self.online), ("target", self._target)):
            tensors |= {f"{side}.{name}": buffer for name, buffer in network.named_buffers()}
            fixed = {n: p.data for n, p in network.named_parameters() if not p.requires_grad}
            tensors |= {f"{side}.{name}": tensor for name, tensor in fixed.items()}
        return tensors
