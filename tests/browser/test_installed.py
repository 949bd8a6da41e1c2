import sys

import psutil
from playwright.sync_api import expect

from benchmarks.browsing import running_dashboard
from tests.test_installation import installed  # noqa: F401


def test_the_installed_dashboard_opens_a_deep_link_on_loopback_alone(
    installed,  # noqa: F811
    open_page,
    tmp_path,
):
    command = (sys.executable, "-m", "softmax_engine", "dashboard")
    with running_dashboard(command, cwd=tmp_path, env=installed[1]) as server:
        page = open_page("/arrays?n=3", at=server)
        expect(page.get_by_text("were checked to be the same")).to_be_visible()
        expect(page.get_by_role("link", name="Draw")).to_be_visible()
        sockets = psutil.Process(server.process.pid).net_connections()
        assert {s.laddr.ip for s in sockets if s.status == psutil.CONN_LISTEN} == {"127.0.0.1"}
        page.close()
