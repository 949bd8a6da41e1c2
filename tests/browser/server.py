"""Starts a real dashboard on a free loopback port."""

import socket
import subprocess
import sys
import time
import urllib.request
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).parents[2]
STREAMLIT_RUN = (sys.executable, "-m", "streamlit", "run", "dashboard.py")


@dataclass
class Server:
    url: str
    process: subprocess.Popen


@contextmanager
def running_dashboard(command=STREAMLIT_RUN, script_arguments=(), cwd=ROOT, env=None):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    options = ["--server.port", str(port), "--server.headless", "true", *script_arguments]
    process = subprocess.Popen([*command, *options], cwd=cwd, env=env, stdout=subprocess.DEVNULL)
    try:
        url = f"http://127.0.0.1:{port}"
        _wait_until_healthy(url, process)
        yield Server(url, process)
    finally:
        process.terminate()
        process.wait(30)


def _wait_until_healthy(url, process):
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    for _ in range(1200):
        assert process.poll() is None, "the dashboard ended while starting"
        try:
            direct.open(f"{url}/_stcore/health", timeout=5).close()
            return
        except OSError:
            time.sleep(0.05)
    raise TimeoutError("the dashboard did not start")
