"""`softmax-engine check`."""

from pathlib import Path

import click

from softmax_engine.cli.options import json_option


@click.command()
@click.argument("file", type=click.Path(path_type=Path, readable=False))
@click.option(
    "--speed/--no-speed",
    default=None,
    help="Time the functions after the verdict. On by default, except with --json.",
)
@click.option("--race", is_flag=True, help="Race a complete set of functions against our rungs.")
@json_option
def check(file: Path, speed: bool | None, race: bool, as_json: bool) -> int:
    """Check, diagnose and time the functions in a .py or .ipynb FILE. This runs it: no sandbox."""
    from softmax_engine.cli.check_output import run_check

    return run_check(file, not as_json if speed is None else speed, race, as_json)
