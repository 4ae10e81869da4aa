"""One update of the online network toward the target network: Algorithm 2 of the thesis."""

import copy
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn.functional import pad

import glue

from . import rules
from .experience import Sample
from .finite import check_output
from .networks import Convolutional, Perceptron
from .replay import EARNS_BONUS, OFFSET, SLOPE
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
        rate, momentum = settings.learning_rate, settings.momentum
        self._adam = Adam(self._weights, self._gradient, rate, momentum, settings.adam_epsilon)
        self._loss = loss or rules.cross_entropy
        self._manual_gradient = type(network) is Perceptron and loss is None
        self._channels_last = type(network) is Convolutional  # its kernels are faster so
        self._buffers = list(zip(self._target.buffers(), self.online.buffers(), strict=True))
        self._bonus = rules.DISTRIBUTION_BONUSES.get(settings.bonus)
        self._loss_weights = torch.eye(actions, device=self._device).div_(settings.batch)
        self.use_support(support)

    def use_support(self, support: Support) -> None:
        self.support = support
        self.batches: list[tuple[NDArray[Any], Tensor, Tensor]] = []
        self.atoms = torch.linspace(*support, self._settings.atoms, device=self._device)
        self.atom_values = self.atoms.numpy(force=True)
        self._spacing = (support.high - support.low) / (self._settings.atoms - 1)

    def distributions(self, frames: NDArray[Any]) -> NDArray[Any]:
        """[B, A, N], for B encoded observations."""
        with torch.no_grad():
            found = self._logits(self.online, self._inputs(frames)).softmax(2).numpy(force=True)
        check_output(found)
        return found

    def novelty(self, distributions: NDArray[Any]) -> NDArray[Any]:
        return rules.novelty(torch.from_numpy(distributions)).numpy()

    def divide_learning_rate(self, factor: float) -> None:
        self._adam.rate = self._settings.learning_rate / factor

    def prepare_batches(self, sample: Sample) -> None:
        """Work out the targets of several updates at once, since each call to torch costs alike.

        Every batch gets a spare last row, with no weight in the loss, for `update` to fill.
        """
        size, spare = self._settings.batch, (0, 0, 0, 1)
        with torch.inference_mode(self._manual_gradient), torch.no_grad():
            targets = pad(self._targets(sample).view(-1, size, len(self.atoms)), spare)
        actions = self._tensor(sample.actions)
        loss_weights = pad(
            self._loss_weights.index_select(0, actions).view(len(targets), size, -1), spare
        )
        frames = np.zeros((len(targets), size + 1, *sample.frames.shape[1:]), sample.frames.dtype)
        frames[:, :size] = sample.frames.reshape(frames[:, :size].shape)
        self.batches = list(
            zip(frames, targets.unsqueeze(2), loss_weights.unsqueeze(3), strict=True)
        )

    def update(self, newest: Any) -> NDArray[Any]:
        """Learn from one prepared batch. Returns the distributions [A, N] that `newest` had."""
        frames, targets, loss_weights = self.batches.pop()
        frames[-1] = newest
        # Unlikely atoms and idle moments underflow, which some processors are very slow at.
        torch.set_flush_denormal(True)
        try:
            return self._gradient_step(frames, targets, loss_weights)
        finally:
            torch.set_flush_denormal(False)

    def _gradient_step(
        self, frames: NDArray[Any], targets: Tensor, loss_weights: Tensor
    ) -> NDArray[Any]:
        inputs, network = self._inputs(frames), self.online
        if self._manual_gradient:
            assert isinstance(network, Perceptron)
            with torch.inference_mode():
                layer_inputs, logits = network.trace(inputs)
                probabilities = logits.softmax(2)
                network.backward(
                    layer_inputs, rules.cross_entropy_gradient(probabilities, targets, loss_weights)
                )
                self._adam.step()
            newest: NDArray[Any] = probabilities.numpy(force=True)[-1]
            check_output(newest)
            return newest
        found: NDArray[Any] = self.distributions(frames[-1:])[0]
        self._gradient.zero_()
        taken = network.train()(inputs[:-1])[loss_weights[:-1, :, 0] > 0]
        self._loss(taken, targets[:-1, 0]).backward()  # type: ignore[no-untyped-call]
        self._adam.step()
        return found

    def sync_target(self) -> None:
        self.batches.clear()
        self._target_weights.copy_(self._weights)
        for target, online in self._buffers:
            target.copy_(online)

    def save(self) -> dict[str, Any]:
        tensors = {name: tensor.numpy(force=True) for name, tensor in self._tensors().items()}
        batches = [[frames, *(t.numpy(force=True) for t in rest)] for frames, *rest in self.batches]
        return {"support": self.support, "tensors": tensors, "planned": batches}

    def load(self, state: dict[str, Any]) -> None:
        self.use_support(Support(*state["support"]))
        shapes = {name: tuple(tensor.shape) for name, tensor in self._tensors().items()}
        if shapes != {name: array.shape for name, array in state["tensors"].items()}:
            raise glue.ParameterError("the saved agent's network has another shape")
        for name, tensor in self._tensors().items():
            tensor.copy_(torch.from_numpy(state["tensors"][name]))
        self.batches = [(f, self._tensor(t), self._tensor(s)) for f, t, s in state["planned"]]

    def _targets(self, sample: Sample) -> Tensor:
        """m, [R, N]."""
        following, rows = sample.following, np.arange(len(sample.following))
        if following.ndim == 1:  # indices recur, and each needs only one pass
            following, rows = np.unique(following, return_inverse=True)
        inputs, places = self._inputs(following), self._tensor(rows)
        online = self._logits(self.online, inputs).softmax(2)
        check_output(online)
        values = rules.expected_values(online, self.atoms).index_select(0, places)
        forbidden = None if sample.forbidden is None else self._tensor(sample.forbidden)
        best = places * values.shape[1] + rules.double_q_choice(values, forbidden)
        future = self._logits(self._target, inputs).flatten(0, 1).index_select(0, best).softmax(1)
        # In units of atoms from the lowest, which spares the projection a pass of its own.
        scaled = sample.targets.T[:, :, None] / self._spacing
        scaled[OFFSET] -= self.support.low / self._spacing
        terms = self._tensor(scaled).unbind()
        offsets = terms[OFFSET]
        if self._bonus:
            bonuses = self._bonus(online).index_select(0, places).unsqueeze(1)
            offsets = torch.addcmul(offsets, bonuses, terms[EARNS_BONUS], value=self._settings.beta)
        return rules.project(rules.shifted_atoms(offsets, terms[SLOPE], self.atoms), future)

    def _logits(self, network: nn.Module, inputs: Tensor) -> Tensor:
        logits: Tensor = (
            network.forward(inputs) if self._manual_gradient else network.eval()(inputs)
        )
        return logits

    def _tensor(self, array: NDArray[Any]) -> Tensor:
        tensor = torch.from_numpy(array)
        return tensor if self._settings.device == "cpu" else tensor.to(self._device)

    def _inputs(self, frames: NDArray[Any]) -> Tensor:
        tensor = self._tensor(frames)
        if tensor.dim() == 4 and self._channels_last:
            tensor = tensor.contiguous(memory_format=torch.channels_last)
        return tensor.float().div_(255) if tensor.dtype is torch.uint8 else tensor

    def _tensors(self) -> dict[str, Tensor]:
        tensors = {"online": self._weights, "target": self._target_weights, **self._adam.tensors()}
        for side, network in (("online", self.online), ("target", self._target)):
            tensors |= {f"{side}.{name}": buffer for name, buffer in network.named_buffers()}
            fixed = {n: p.data for n, p in network.named_parameters() if not p.requires_grad}
            tensors |= {f"{side}.{name}": tensor for name, tensor in fixed.items()}
        return tensors
