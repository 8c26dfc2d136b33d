"""What needs no store. A stub on loopback stands for both the store and the instance-metadata service."""

import os
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest

import aftermap
from aftermap.api.session import Session
from aftermap.core.addresses import parse_address
from aftermap.layers.confinement.discovery import discover_within
from aftermap.layers.confinement.fence import Fence
from aftermap.layers.stated import parse_layer_flag


@pytest.fixture
def asked(monkeypatch, _no_aws_settings_of_the_users):
    paths = []

    class Stub(BaseHTTPRequestHandler):
        def do_GET(self):
            paths.append(self.path)
            self.send_error(404)

        do_PUT = do_GET

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Stub) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        for name in ("AWS_ENDPOINT_URL", "AWS_EC2_METADATA_SERVICE_ENDPOINT"):
            monkeypatch.setenv(name, f"http://127.0.0.1:{server.server_port}")
        yield paths
        server.shutdown()


@pytest.mark.parametrize("given", ["s3://town/a/b.tif", Path("s3://town/a/b.tif"), "S3://town/a/./b.tif/"])
def test_an_address_survives_being_a_path(given):
    assert str(parse_address(given)) == "s3://town/a/b.tif"


@pytest.mark.parametrize(
    "given", ["s3://key:hush@town/a", "s3://town/a?X-Amz-Signature=hush", "s3://", "s3://town/../a"]
)
def test_a_bad_address_is_refused_without_its_secret(given, asked):
    with pytest.raises(aftermap.InputError, match="address") as refusal:
        aftermap.load(given)
    assert "hush" not in str(refusal.value)
    assert not asked


@pytest.mark.slow
def test_instance_metadata_is_asked_only_on_request(asked, monkeypatch):
    monkeypatch.setenv("AWS_DEFAULTS_MODE", "auto")
    with pytest.raises(aftermap.InputError, match="no credentials were found"):
        aftermap.load("s3://town/event")
    assert not asked
    assert "AWS_EC2_METADATA_DISABLED" not in os.environ
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "false")
    with pytest.raises(aftermap.InputError, match="no credentials were found"):
        aftermap.load("s3://town/event")
    assert "/latest/api/token" in asked


def test_confined_modes_refuse_addresses(asked, tmp_path, village):
    def session(paths, layers):
        return Session(paths, layers=layers, settings={}, toolset="native", out=tmp_path / "out")

    (tmp_path / "event.toml").write_text('[layers]\nflood = "s3://town/flood.tif"')
    for attempt in (
        lambda: session([Path("s3://town/event")], {}),
        lambda: session([], {"flood": ["s3://town/flood.tif"]}),
        lambda: session([village], {})._located("s3://town/event"),
        lambda: parse_layer_flag("flood=s3://town/flood.tif"),
        lambda: discover_within(Fence.around([tmp_path]), [tmp_path / "event.toml"], []),
    ):
        with pytest.raises(aftermap.InputError, match=r"Refused '?s3://town/"):
            attempt()
    assert not asked
