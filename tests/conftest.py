import os
import shutil
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=20, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    """The folder of real data sets."""
    folder = Path(os.environ.get("AFTERMAP_TEST_DATA", Path(__file__).parents[2] / "shared" / "data"))
    if not folder.is_dir():
        stop = pytest.fail if os.environ.get("CI") else pytest.skip
        stop(f"no real data at {folder}: set AFTERMAP_TEST_DATA")
    return folder


@pytest.fixture(scope="session", autouse=True)
def _cache_apart_from_the_users(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("AFTERMAP_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="module")
def chromium():
    """A Playwright browser. Its event loop would disturb other modules' tests, so it does not outlive its module."""
    from playwright.sync_api import sync_playwright

    program = shutil.which(os.environ.get("AFTERMAP_TEST_CHROMIUM", "chromium"))
    if not program:
        stop = pytest.fail if os.environ.get("CI") else pytest.skip
        stop("no chromium on PATH: set AFTERMAP_TEST_CHROMIUM")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=["--disable-gpu", "--disable-quic"])


@pytest.fixture(scope="session")
def village(tmp_path_factory):
    """Shared, so not to be changed."""
    from tests.village import write_village

    return write_village(tmp_path_factory.mktemp("village"))
