"""The dashboard's navigation. Start it with `streamlit run dashboard.py`."""

import streamlit as st

from pages.ui.server import ICON, ROUTES, lifespan


def main() -> None:
    # A local icon comes first, or Streamlit fetches the pages' own from the web.
    st.set_page_config(page_title="softmax-engine", page_icon=ICON, layout="wide")
    pages = {
        "": [
            st.Page("pages/race.py", title="Race", icon=":material/speed:", default=True),
        ],
    }
    st.navigation(pages, position="top").run()


app = st.App(main, lifespan=lifespan, routes=ROUTES)
