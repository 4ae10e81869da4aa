"""What a study's own figure is drawn with. Register one under the entry point `glue.figures`."""

from .reports.analysis import Analysis
from .reports.analysis import curve_of as curve
from .reports.figures import by_task, legend, look, panels, plot

__all__ = ["Analysis", "by_task", "curve", "legend", "look", "panels", "plot"]
