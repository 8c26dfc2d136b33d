"""Analysis never uses the network."""

import re
import socket
from importlib import resources

import pyproj.network
import pytest

import aftermap


@pytest.fixture
def attempts(monkeypatch, tmp_path):
    """Noted as well as refused, as a library could swallow the error."""
    noted = []

    def refuse(*arguments, **_):
        noted.append(arguments)
        raise OSError("no network in this test")

    for name in ("connect", "connect_ex", "sendto"):
        monkeypatch.setattr(socket.socket, name, refuse)
    for name in ("getaddrinfo", "gethostbyname", "gethostbyname_ex", "create_connection"):
        monkeypatch.setattr(socket, name, refuse)
    monkeypatch.setenv("AFTERMAP_CACHE", str(tmp_path / "cold"))
    return noted


@pytest.mark.slow
def test_assess_and_ask_open_no_connection(attempts, village, tmp_path):
    aftermap.assess(village, out=tmp_path / "report")
    answer = aftermap.ask("How many people live in the flooded area?", village, out=tmp_path / "answer")
    assert answer.to_dict()["status"] == "answered" and (tmp_path / "report" / "report.pdf").is_file()
    assert attempts == []
    # PROJ has sockets of its own, which no patch would see.
    assert not pyproj.network.is_network_enabled()


def test_the_pdf_needs_no_typst_package():
    """Typst would download one."""
    templates = [x for x in (resources.files("aftermap.reports") / "templates").iterdir() if x.name.endswith(".typ")]
    assert templates and not any(re.search(r'"@\w+/', x.read_text(encoding="utf-8")) for x in templates)
