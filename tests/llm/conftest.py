import threading
import warnings

import pytest

from aftermap.llm import failures
from aftermap.llm.endpoints import PROVIDERS
from tests.llm.servers import KEY, Server


@pytest.fixture
def server(monkeypatch):
    """Every provider's address is set to this server, so no request can go to a default one."""
    # The tests' models are chosen for their known prices and rules, retired or not.
    warnings.filterwarnings("ignore", "Model .* is deprecated")
    with Server() as running:
        for name, provider in PROVIDERS.items():
            for variable in provider.url_variables:
                monkeypatch.setenv(variable, running.url + ("/v1" if name in ("openai", "openrouter") else ""))
            for variable in provider.key_variables:
                monkeypatch.setenv(variable, "" if provider.self_hosted else KEY)
        monkeypatch.delenv("OPENAI_API_VERSION", raising=False)
        monkeypatch.setattr(failures, "_FIRST_WAIT_S", 0.001)
        threading.Thread(target=running.serve_forever, args=(0.005,), daemon=True).start()
        yield running
        running.closing.set()
        running.shutdown()
