"""`softmax-engine dashboard`."""

import click

from softmax_engine.locations import APP_FOLDER


@click.command(context_settings={"ignore_unknown_options": True})
@click.argument("streamlit_options", nargs=-1, type=click.UNPROCESSED)
def dashboard(streamlit_options: tuple[str, ...]) -> None:
    """Open the dashboard. Takes Streamlit's own options, such as --server.port 8600."""
    from streamlit.web.cli import main as streamlit

    arguments = ["run", str(APP_FOLDER / "dashboard.py"), *streamlit_options]
    streamlit.main(arguments, prog_name="streamlit", standalone_mode=False)
