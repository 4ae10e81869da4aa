"""`glue watch` and `glue play`."""

from contextlib import closing
from pathlib import Path

import click

from .options import params_option, wrappers_option


@click.command()
@click.argument("run", type=click.Path(path_type=Path))
@click.argument("agent", required=False)
@click.argument("env", required=False)
@click.option("--gif", type=click.Path(dir_okay=False, path_type=Path), help="Write this file.")
@click.option("--episodes", type=click.IntRange(1), default=1, metavar="COUNT", help="Default: 1.")
@click.option("--steps", type=click.IntRange(1), default=500, help="The longest episode; 500.")
@click.option("--fps", type=click.FloatRange(0, min_open=True), default=5, help="Default: 5.")
@click.option("--skill", metavar="EVENT", help="Ask the agent for this event, and stop at it.")
@wrappers_option
def watch(
    run: Path,
    agent: str | None,
    env: str | None,
    gif: Path | None,
    episodes: int,
    steps: int,
    fps: float,
    skill: str | None,
    wrappers: tuple[str, ...],
) -> None:
    """Show the agent saved in RUN acting, in the terminal or as a GIF.

    Name AGENT and ENV again unless they are installed names, and any wrappers of your own.
    """
    from ..runs.playback import play_back
    from .terminal import animate, save_gif

    mode = "picture" if gif else "text"
    frames = play_back(run, (agent, env), wrappers, mode, episodes, steps, skill)
    if gif:
        save_gif((frame.view for frame in frames), gif, fps)
        click.echo(f"Wrote {gif}")
    else:
        animate(frames, fps)


@click.command()
@click.argument("env")
@params_option("-e", "cli_params", "the environment")
@click.option("--seed", type=click.IntRange(0), default=0, metavar="N", help="Default: 0.")
def play(env: str, cli_params: dict[str, str], seed: int) -> None:
    """Try an environment with discrete actions from the keyboard."""
    from ..components.handle import Options, open_component
    from ..components.refs import resolve
    from ..components.spawner import Supervisor
    from ..core.seeds import derive
    from .terminal import play_by_hand

    ref, seed = resolve(env, "environment"), derive(seed, "environment")
    with (
        closing(Supervisor()) as spawner,
        closing(open_component(ref, {}, spawner, options=Options(cli_params, seed))) as handle,
    ):
        handle.checked.init(seed)
        play_by_hand(handle.checked)
