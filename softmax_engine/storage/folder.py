"""The user's data folder."""

import os
from pathlib import Path

HOME_VARIABLE = "SOFTMAX_ENGINE_HOME"


def data_folder() -> Path:
    """It may not exist yet: whoever writes first creates it."""
    if moved := os.environ.get(HOME_VARIABLE):
        return Path(moved).expanduser().absolute()
    import platformdirs

    return platformdirs.user_data_path("softmax-engine", appauthor=False)
