"""Figures that put all of a study's tasks side by side."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from glue import figures

_LEARNED = "experiment.learned."


def _curves(analyses: Sequence[figures.Analysis], unit: str) -> Figure:
    tasks = figures.by_task(analyses)
    figure, panels = figures.panels(len(tasks), 4 if len(tasks) > 4 else 2, (3.2, 2.2))
    for axes, (task, some) in zip(panels, tasks.items(), strict=True):
        figures.plot(
            axes, [a.by_step if unit == "step" else a.by_episode for a in some], unit, "return"
        )
        axes.set_title(task)
    figures.legend(figure, [each.group.agent for each in some])
    return figure


def curves_by_episode(analyses: Sequence[figures.Analysis]) -> Figure:
    return _curves(analyses, "episode")


def curves_by_step(analyses: Sequence[figures.Analysis]) -> Figure:
    return _curves(analyses, "step")


def reward_and_hits(analyses: Sequence[figures.Analysis]) -> Figure:
    tasks = figures.by_task(analyses)
    measures = {"agent.intrinsic_reward": "intrinsic reward", "env.light_on": "light switched on"}
    figure, panels = figures.panels(2 * len(tasks), 2, (3.6, 2))
    for row, (task, some) in enumerate(tasks.items()):
        for axes, (name, label) in zip(panels[2 * row :], measures.items(), strict=False):
            figures.plot(axes, [each.metrics.get(name) for each in some], "episode", label)
            axes.set(title=task, ylim=(0, None))
    figures.legend(figure, [each.group.agent for each in some])
    return figure


def skills(analyses: Sequence[figures.Analysis]) -> Figure:
    """A dot for each seed that learned each skill."""
    # The `skills` experiment may first time a fresh agent, in a phase with no skills to show.
    analyses = [
        a for a in analyses if any(n.startswith(_LEARNED) for n in a.summary.metrics)
    ] or analyses
    learned = [
        [
            dict(zip(t["name"], t["value"], strict=True))
            for t in (r.table("metrics") for r in a.group.runs)
        ]
        for a in analyses
    ]
    names = sorted(
        {name for seeds in learned for seed in seeds for name in seed if name.startswith(_LEARNED)},
        key=lambda name: np.median([seed.get(name, np.inf) for seed in learned[0]]),
    )
    figure, [axes] = figures.panels(1, 1, (6.4, 3.2))
    for number, seeds in enumerate(learned):
        for row, name in enumerate(names):
            steps = [seed[name] for seed in seeds if name in seed]
            heights = [row + 0.7 * (number + 0.5) / len(learned) - 0.35] * len(steps)
            axes.plot(steps, heights, "o", alpha=0.5, ms=4, color=figures.look(number)["color"])
    axes.set_yticks(range(len(names)), [name.removeprefix(_LEARNED) for name in names])
    axes.set(xscale="log", xlabel="steps until learned, for each seed")
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    axes.invert_yaxis()
    one_task = len(figures.by_task(analyses)) == 1
    figures.legend(figure, [a.group.agent if one_task else a.group.task for a in analyses])
    return figure
