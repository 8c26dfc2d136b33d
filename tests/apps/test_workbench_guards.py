"""What the workbench refuses. Nothing here starts a worker or listens anywhere."""

import io
import zipfile

import pytest

from aftermap.api.workbench.bench import Workbench
from aftermap.api.workbench.uploads import Limits
from aftermap.apps.web.guard import Access
from aftermap.core.errors import InputError
from tests.apps.workbenches import opened

TOKEN = "a-long-enough-secret"


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    with opened(tmp_path_factory.mktemp("home")) as client:
        yield client


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({}, 200),
        ({"host": "localhost:9000", "origin": "http://localhost:9000"}, 200),
        ({"host": "[::1]:8750"}, 200),
        ({"host": "elsewhere.example:8750"}, 403),
        ({"host": "127.0.0.1.elsewhere.example"}, 403),
        ({"host": "192.0.2.1:8750"}, 403),
        ({"host": "127.0.0.1:port"}, 403),
        ({"origin": "http://elsewhere.example"}, 403),
        ({"origin": "http://127.0.0.1:9000"}, 403),
        ({"origin": "null"}, 403),
        ({"sec-fetch-site": "cross-site"}, 403),
    ],
)
def test_only_its_own_host_and_origin_are_answered(client, headers, status):
    reply = client.get("runs", headers=headers)
    assert reply.status_code == status
    assert reply.headers["content-security-policy"].startswith("default-src 'none'")


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "192.0.2.1", "laptop.example", ""])
def test_another_address_needs_a_token(host):
    with pytest.raises(InputError, match="--token"):
        Access(host)
    with pytest.raises(InputError, match="at least 16"):
        Access(host, "short")


def test_a_token_is_asked_of_every_request_for_data_and_kept_in_a_cookie(tmp_path):
    with opened(tmp_path, access=Access(token=TOKEN)) as client:
        root = "http://127.0.0.1:8750/"
        assert "set-cookie" not in client.get(f"{root}?token=wrong").headers
        for address in ("runs", f"{root}static/%2E%2E/api/v1/runs", f"{root}openapi.json", f"runs?token={TOKEN}"):
            assert client.get(address).status_code == (404 if "static" in address else 401)
        assert client.get("runs", headers={"authorization": f"Bearer {TOKEN}"}).status_code == 200
        entry = client.get(f"{root}?token={TOKEN}", follow_redirects=False)
        assert (entry.headers["location"], "HttpOnly" in entry.headers["set-cookie"]) == ("/", True)
        assert client.get("runs").status_code == 200


@pytest.mark.parametrize(
    "name", ["%2E%2E%2Fout.tif", "%2Fout.tif", "a%5Cb.tif", ".hidden", "NUL.tif", "a%00.tif", "c:x.tif", "x" * 201]
)
def test_an_unsafe_name_is_refused(client, name):
    reply = client.put(f"files/{name}", content=b"1")
    assert (reply.status_code, "cannot be used as a file name" in reply.json()["error"]) == (400, True)


def test_uploads_keep_to_their_limits_and_a_refusal_loses_nothing(tmp_path):
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("a.geojson", " " * 5000)
    with opened(tmp_path, limits=Limits(file_bytes=1000, total_bytes=1500, files=2)) as client:
        assert client.put("files/a.csv", content=b"a" * 900).status_code == 204
        for name, content in (("a.csv", b"b" * 1001), ("a.csv", iter([b"b" * 600] * 2)), ("b.csv", b"b" * 700)):
            assert client.put(f"files/{name}", content=content).status_code == 413
        assert "unpacks" in client.put("files/b.zip", content=packed.getvalue()).json()["error"]
        assert client.put("files/بيانات.csv", content=b"b").status_code == 204
        assert client.put("files/c.csv", content=b"c").status_code == 413
    assert (tmp_path / "uploads/a.csv").read_bytes() == b"a" * 900
    assert not list((tmp_path / ".unfinished").iterdir())


def test_a_shapefile_goes_with_its_parts(tmp_path):
    with opened(tmp_path) as client:
        for name in ("in/a.shp", "in/a.dbf", "in/a.prj", "in/a.csv", "in/a.2.dbf"):
            client.put(f"files/{name}", content=b"1")
        assert [client.delete("files/in/a.shp").status_code for _ in range(2)] == [204, 404]
    assert sorted(path.name for path in (tmp_path / "uploads/in").iterdir()) == ["a.2.dbf", "a.csv"]


def test_mistakes_come_back_as_words(client):
    replies = [
        client.post("runs", json={"kind": "route", "start": [1], "end": [1, 2]}),
        client.post("runs", content=b" " * 2**21),
        client.get("runs/none"),
        client.get("maps/none/tiles/0/0/0.png"),
    ]
    assert [(x.status_code, list(x.json())) for x in replies] == [(code, ["error"]) for code in (422, 413, 404, 404)]


def test_every_route_is_documented_and_no_page_loads_from_a_network(client):
    paths = client.get("http://127.0.0.1:8750/openapi.json").json()["paths"]
    assert {"/api/v1/state", "/api/v1/runs/{run}/cancel"} <= set(paths)
    assert all(path.startswith("/api/v1/") for path in paths)
    assert [client.get(f"http://127.0.0.1:8750/{page}").status_code for page in ("docs", "redoc")] == [404, 404]


def test_a_home_is_neither_shared_nor_taken_from_other_files(tmp_path):
    with opened(tmp_path / "home"), pytest.raises(InputError, match="another workbench"):
        Workbench(home=tmp_path / "home")
    with pytest.raises(InputError, match="holds other files"):
        Workbench(home=tmp_path)
    with pytest.raises(InputError, match="among the layers"):
        Workbench([tmp_path], home=tmp_path / "home")
    (tmp_path / "home/workbench.json").write_text('{"format": 2}')
    with pytest.raises(InputError, match="format"):
        Workbench(home=tmp_path / "home")
