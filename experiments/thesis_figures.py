"""The thesis's figures, from what the `distributions` experiment records."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray
from scipy.stats import entropy

from glue import figures

_WALL_SEEN = [0, 1, 2, 3, 4, 5, 7]  # those from which the agent can act
_WALL_UNSEEN = [12, 13, 14, 15]
_HEADINGS = ("north", "east", "south", "west")


def _recorded(analysis: figures.Analysis) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any]]:
    """Episodes [T], the first seed's atoms [T, N], and probabilities [seeds, T, S, A, N]."""
    runs = analysis.group.runs
    probabilities = np.stack([run.array("probabilities") for run in runs])
    return runs[0].array("episodes"), runs[0].array("atoms"), probabilities


def kl_from_uniform(probabilities: NDArray[Any]) -> NDArray[Any]:
    return np.asarray(entropy(probabilities, np.ones(probabilities.shape[-1]), axis=-1))


def sharpening(analyses: Sequence[figures.Analysis]) -> Figure:
    episodes, atoms, probabilities = _recorded(analyses[0])
    figure, panels = figures.panels(len(episodes), 3, (3, 2.4))
    for moment, axes in enumerate(panels):
        for action, shares in enumerate(probabilities[0, moment, -1]):
            axes.fill_between(atoms[moment], shares, step="mid", alpha=0.6, **figures.look(action))
        axes.set(title=f"last state, episode {episodes[moment]}", xlabel="return", ylim=(0, None))
    panels[0].set(ylabel="probability", ylim=(0, 0.1))
    figures.legend(figure, ["forward", "back"])
    return figure


def variance_maps(analyses: Sequence[figures.Analysis]) -> Figure:
    episodes, atoms, probabilities = _recorded(analyses[0])
    figure, panels = figures.panels(len(episodes), 4, (2.6, 2))
    for moment, axes in enumerate(panels):
        shares = probabilities[0, moment]
        variance = (shares @ atoms[moment] ** 2 - (shares @ atoms[moment]) ** 2).mean(1)
        side = round(len(variance) ** 0.5)
        figure.colorbar(axes.imshow(variance.reshape(side, side)), shrink=0.8)
        axes.set(title=f"variance, episode {episodes[moment]}", xticks=[], yticks=[])
    return figure


def seen_and_unseen(analyses: Sequence[figures.Analysis]) -> Figure:
    episodes, _, probabilities = _recorded(analyses[0])
    distances = kl_from_uniform(probabilities).mean(-1)
    groups = (distances[:, :, states].mean(-1) for states in (_WALL_SEEN, _WALL_UNSEEN))
    figure, [axes] = figures.panels(1, 1)
    curves = [figures.curve(episodes, seeds) for seeds in groups]
    figures.plot(axes, curves, "episode", "KL divergence from uniform")
    figures.legend(figure, ["seen states", "unseen states"])
    return figure


def distance_over_time(analyses: Sequence[figures.Analysis]) -> Figure:
    episodes, _, probabilities = _recorded(analyses[0])
    figure, [axes] = figures.panels(1, 1)
    curves = [
        figures.curve(episodes, one[None]) for one in kl_from_uniform(probabilities[0, :, 0]).T
    ]
    figures.plot(axes, curves, "episode", "KL from uniform at the start")
    figures.legend(figure, _HEADINGS)
    return figure
