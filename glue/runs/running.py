"""Carrying out a plan that names its experiment."""

from ..processes.conducting import conduct
from ..processes.loading import load
from ..processes.names import locate
from ..protocol.caller import Caller
from ..protocol.dispatcher import DirectLink
from .launcher import Launcher


def run_to_end(launcher: Launcher) -> None:
    """The launcher's `outcome` and `failure` then say how it went."""
    assert launcher.plan.experiment is not None
    try:
        if host := launcher.host:
            source = locate(launcher.plan.experiment.name, "experiment")
            with host.running():
                host.open(experiment_here=source.is_python)
                if source.is_python:
                    conduct(Caller(DirectLink(host.dispatcher)), lambda: load(source), None)
                else:
                    host.serve()
    except BaseException:
        launcher.kill()
        raise
    finally:
        launcher.close()
