"""Learning curves as they are usually drawn, with pandas and seaborn: `plain_report.py DIR`."""

import sys
from pathlib import Path

import matplotlib.pyplot as plt
import pandas as pd
import seaborn

_POINTS = 100


def _binned(table: Path) -> pd.DataFrame:
    episodes = pd.read_csv(table)
    episodes["step"] = episodes["steps"].cumsum()
    means = episodes.groupby(episodes.index * _POINTS // len(episodes)).mean()
    return means.assign(agent=table.parents[1].name)


if __name__ == "__main__":
    runs = pd.concat(map(_binned, Path(sys.argv[1]).glob("*/*/episodes.csv")), ignore_index=True)
    runs["step"] = (runs["step"] * _POINTS / runs["step"].max()).round()
    figure, panels = plt.subplots(1, 2)
    for axes, x in zip(panels, ("episode", "step"), strict=True):
        seaborn.lineplot(runs, x=x, y="return", hue="agent", n_boot=2000, ax=axes)
    for kind in ("png", "svg"):
        figure.savefig(f"curves.{kind}")
