"""What belongs to the server rather than to a tab: the worker, and Plotly's script."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.resources import files
from pathlib import Path

from starlette.requests import Request
from starlette.responses import FileResponse
from starlette.routing import Route

from softmax_engine.worker.client import Worker
from softmax_engine.worker.warm_up import WARM_UPS

ICON = str(Path(__file__).with_name("icon.svg"))
WORKER = Worker(WARM_UPS, seconds_to_draw=0.4)


@asynccontextmanager
async def lifespan(_app: object) -> AsyncIterator[None]:
    WORKER.start()
    try:
        yield
    finally:
        WORKER.close()


async def _plotly_script(_request: Request) -> FileResponse:
    return FileResponse(str(files("plotly") / "package_data" / "plotly.min.js"))


ROUTES = [Route("/plotly.min.js", _plotly_script)]
