"""Puts text on a page as text, whatever characters it holds."""

import html
import re

import streamlit as st

from softmax_engine.models.ladder import Rung

_TABLE_STYLE = """<style>
.plain-table { overflow-x: auto; }
.plain-table table { border-collapse: collapse; width: 100%; font-variant-numeric: tabular-nums; }
.plain-table :is(th, td) {
  padding: .4rem .8rem .4rem 0; text-align: left; border-bottom: 1px solid #8884;
}
.plain-table td { white-space: nowrap; }
.plain-table th { font-weight: 400; font-size: .9em; opacity: .75; }
</style>"""


def plain(text: str) -> str:
    """For anything that Streamlit reads as Markdown: labels, captions, messages."""
    return re.sub(r"([!-/:-@\[-`{-~])", r"\\\1", text)


def swatch(rung: Rung) -> str:
    """The rung's name behind its colour, as HTML."""
    return f'<span style="color:{rung.colour}">■</span> {html.escape(rung.label)}'


def legend(rungs: tuple[Rung, ...]) -> None:
    entries = (f'<span style="white-space:nowrap">{swatch(rung)}</span>' for rung in rungs)
    st.html(" &emsp; ".join(entries))


def table(rows: list[dict[str, str]], rungs: tuple[Rung, ...] = ()) -> None:
    """A small table. A cell that names one of the rungs gets its colour."""
    if not rows:
        return
    swatches = {rung.label: swatch(rung) for rung in rungs}
    head = "".join(f"<th>{html.escape(title)}</th>" for title in rows[0])
    cells = ([swatches.get(cell) or html.escape(cell) for cell in row.values()] for row in rows)
    body = "".join(f"<tr><td>{'</td><td>'.join(row)}</td></tr>" for row in cells)
    st.html(f'{_TABLE_STYLE}<div class="plain-table"><table><tr>{head}</tr>{body}</table></div>')
