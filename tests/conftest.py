import os

import pytest
from hypothesis import HealthCheck, settings

# The first example of a kernel compiles it, so deadlines would only measure the cache.
settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=30,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def private_data_folder(tmp_path_factory):
    """Keeps the tests' runs out of the developer's own."""
    os.environ["SOFTMAX_ENGINE_HOME"] = str(tmp_path_factory.mktemp("home"))


pytest_plugins = ["tests.commands"]
