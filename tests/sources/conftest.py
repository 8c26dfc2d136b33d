import json

import pytest
from typer.testing import CliRunner

from aftermap.apps.cli.main import app
from aftermap.sources.fetching.services import VARIABLES
from tests.sources.services import BBOX, serving


@pytest.fixture
def services(monkeypatch):
    """Every endpoint is on loopback, and pauses are noted in `waits` instead of being made."""
    with serving() as running:
        assert running.environment().keys() == set(VARIABLES.values())
        for name, url in (running.environment() | {"no_proxy": "*", "PC_SDK_SUBSCRIPTION_KEY": ""}).items():
            monkeypatch.setenv(name, url)
        running.waits = []
        monkeypatch.setattr("aftermap.sources.fetching.web.sleep", running.waits.append)
        yield running


@pytest.fixture
def event(tmp_path):
    return tmp_path / "event ü"


@pytest.fixture
def fetch(services, event):
    """Runs the command. The result has its JSON as `document`."""

    def run(*flags, status=0, where=("--bbox", BBOX), as_json=True, typed=None):
        arguments = ["fetch", "-o", event, "--date", "2022-07-14", *where, *flags, *["--json"] * as_json]
        result = CliRunner().invoke(app, list(map(str, arguments)), input=typed, catch_exceptions=False)
        assert result.exit_code == status, result.stderr
        assert "SECRET" not in result.output and "fault in Aftermap" not in result.output
        result.document = json.loads(result.stdout) if as_json else None
        return result

    return run
