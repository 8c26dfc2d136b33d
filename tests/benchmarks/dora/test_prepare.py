import hashlib
import json
import zipfile
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image
from typer.testing import CliRunner

from aftermap.apps.cli.bench import dora
from aftermap.benchmarks import downloading
from tests.benchmarks.mock_hosts import Site, Storage, serving

MODEL, SLIDE, DRONE = "checkpoints/seg_water.safetensors", "images/gvlm/Hokkaido/im1.png", "images/drone/10778.png"
FILES = {"tasks/t1.json": b"[1]", "images/año #1.tif": b"pixels", MODEL: bytes(range(250)) * 4, "README.md": b"Read."}


def release(files=FILES, restricted=()):
    def entry(body):
        return {"bytes": len(body), "sha256": hashlib.sha256(body).hexdigest()}

    listed = {name: entry(body) for name, body in files.items()}
    listed |= {name: entry(body) | {"license": f"restricted:{kind}"} for name, kind, body in restricted}
    return {**files, "manifest.json": json.dumps({"files": listed}).encode(), ".gitattributes": b"not taken"}


def written(folder, files):
    for name, body in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(body)
    return folder


def zipped(path, files):
    with zipfile.ZipFile(path, "w") as archive:
        for name, body in files.items():
            archive.writestr(name, body)
    return path


@pytest.fixture(autouse=True)
def hosts(monkeypatch):
    pauses = []
    with serving(Storage(release())) as storage, serving(Site(storage)) as site:
        for name, value in {"HF_ENDPOINT": site.url, "KAGGLE_API_ENDPOINT": site.url, "DORA_REPO": "some/dora"}.items():
            monkeypatch.setenv(name, value)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setenv("KAGGLE_API_TOKEN", "mine")
        monkeypatch.delenv("DORA_REVISION", raising=False)
        monkeypatch.setattr("huggingface_hub.get_token", lambda: "accepted")
        monkeypatch.setattr(downloading, "time", SimpleNamespace(sleep=pauses.append))
        yield SimpleNamespace(storage=storage, site=site, pauses=pauses)


@pytest.fixture
def root(tmp_path):
    return tmp_path / "data"


@pytest.fixture
def prepare(root):
    def run(*flags, status=0):
        result = CliRunner().invoke(dora, ["prepare", "--data", str(root), "--json", *map(str, flags)])
        assert result.exit_code == status, result.output
        return json.loads(result.stdout)

    return run


def holds(root, files):
    return all((root / name).read_bytes() == body for name, body in files.items())


def test_a_download_is_verified_and_only_what_is_wrong_is_fetched_again(prepare, root, hosts):
    assert prepare("--no-checkpoints")["verified"] == 3
    assert not (root / MODEL).exists() and not (root / ".gitattributes").exists()
    (root / "tasks/t1.json").write_bytes(b"[2]")
    again = prepare()
    assert (again["fetched"], again["verified"], again["status"]) == (2, 4, "ready")
    assert holds(root, FILES) and not list((root / ".cache").iterdir())
    assert {token for *_, token in hosts.storage.requests} == {None}


@pytest.mark.parametrize(("token", "words"), [(None, "no token was found"), ("other", "your token was refused")])
def test_the_gate_is_explained_and_not_retried(prepare, hosts, monkeypatch, token, words):
    monkeypatch.setattr("huggingface_hub.get_token", lambda: token)
    message = prepare(status=2)["error"]
    assert words in message and f"Accept the form at {hosts.site.url}/datasets/some/dora" in message
    assert "HF_TOKEN" in message and not hosts.pauses


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--revision", "v9"], "has no revision 'v9'"),
        (["--repo", "no/such"], "--repo"),
        (["--repo", "../x"], "OWNER/NAME"),
        (["--source", "kaggle:no/such"], "KAGGLE_API_TOKEN"),
        (["--source", "nowhere"], "--source nowhere"),
        (["--gvlm", "nowhere"], "--gvlm nowhere"),
        (["--verify-only"], "holds no manifest.json"),
        (["--miniature", "--verify-only"], "--miniature"),
    ],
)
def test_a_wrong_flag_is_named(prepare, hosts, flags, words):
    assert words in prepare(*flags, status=2)["error"] and not hosts.pauses


def test_a_cut_line_resumes_and_progress_does_not_use_up_the_attempts(prepare, root, hosts):
    hosts.storage.troubles[MODEL] = [100] * 6
    prepare()
    assert hosts.storage.ranges_asked(MODEL) == [None, *(f"bytes={100 * n}-" for n in range(1, 7))]
    assert holds(root, FILES)


def test_five_failures_end_the_run_and_the_next_goes_on(prepare, root, hosts):
    hosts.storage.troubles[MODEL] = [300, *["busy"] * 4]
    assert "failed 5 times: HTTP 503" in prepare(status=1)["error"]
    assert hosts.pauses == [10, 20, 30, 40] and not (root / MODEL).exists()
    assert prepare()["fetched"] == 1 and hosts.storage.ranges_asked(MODEL)[-1] == "bytes=300-"
    assert holds(root, FILES)


@pytest.mark.parametrize("body", [b"new" * 400, b"shorter", None])
def test_a_part_is_dropped_if_the_file_changed_or_ranges_are_not_served(prepare, root, hosts, body):
    hosts.storage.troubles[MODEL] = [300, *["busy"] * 4]
    prepare(status=1)
    files = FILES | {MODEL: body or FILES[MODEL]}
    hosts.storage.files, hosts.storage.ranges = release(files), body is not None
    prepare()
    assert holds(root, files)


def test_a_kaggle_mirror_is_resumed_unwrapped_and_fetched_once(prepare, root, hosts, tmp_path):
    wrapped = {f"DORA/{name}": body for name, body in release().items()}
    hosts.storage.files = {"mirror.zip": zipped(tmp_path / "mirror.zip", wrapped).read_bytes()}
    hosts.storage.troubles["mirror.zip"] = [500]
    for _ in range(2):
        assert prepare("--source", "kaggle:some/dora/versions/3")["verified"] == 4
    assert hosts.storage.ranges_asked("mirror.zip") == [None, "bytes=500-"] and holds(root, FILES)
    assert hosts.site.requests[0][::2] == ("/api/v1/datasets/download/some/dora?datasetVersionNumber=3", "Bearer mine")


def test_verification_tells_missing_from_short_from_altered(prepare, root, tmp_path):
    prepare("--source", written(tmp_path / "copy", release()))
    (root / MODEL).unlink()
    written(root, {"README.md": b"R", "tasks/t1.json": b"[2]"})
    by_size = {MODEL: "is missing", "README.md": "has 1 bytes, not 5"}
    assert prepare("--verify-only", "--no-hash", status=1)["faults"] == by_size
    assert prepare("--verify-only", status=1)["faults"] == by_size | {"tasks/t1.json": "has another SHA-256"}


@pytest.mark.parametrize("name", ["../out", "tasks/../../out", "{tmp}/out", "tasks\\..\\..\\out", "tasks/C:out"])
@pytest.mark.parametrize("listed_by", ["manifest", "archive", "hub"])
def test_no_path_leaves_the_root(prepare, root, hosts, tmp_path, name, listed_by):
    stray = {name.format(tmp=tmp_path): b"stray"}
    hosts.storage.files = release() | stray
    flags = {
        "manifest": lambda: ["--source", written(tmp_path / "c", {"manifest.json": release(stray)["manifest.json"]})],
        "archive": lambda: ["--source", zipped(tmp_path / "c.zip", release() | stray)],
        "hub": list,
    }[listed_by]()
    assert "not a path inside the release" in prepare(*flags, status=2)["error"]
    assert not (tmp_path / "out").exists() and not (root / "manifest.json").exists()


def test_restricted_images_may_be_absent_and_are_taken_from_the_users_copy(prepare, root, tmp_path):
    source = ["--source", written(tmp_path / "copy", release(restricted=[(SLIDE, "gvlm", b"slide")]))]
    without = prepare(*source)
    assert without["absent_restricted"] == [SLIDE] and "--gvlm" in without["warnings"][0]
    gvlm = written(tmp_path / "gvlm", {"GVLM_CD/Old Hokkaido/im1.png": b"other"})
    assert "holds no Hokkaido/im1.png" in prepare(*source, "--gvlm", gvlm)["warnings"][0]
    written(gvlm, {"GVLM_CD/Hokkaido/im1.png": b"slide"})
    assert prepare(*source, "--gvlm", gvlm)["verified"] == 5 and holds(root, {SLIDE: b"slide"})


def test_a_rescuenet_image_is_shrunk_and_a_wrong_hash_is_explained(prepare, root, tmp_path):
    pytest.importorskip("cv2")
    Image.new("RGB", (1200, 900), (200, 100, 30)).save(photo := tmp_path / "photo.jpg")
    archive = zipped(tmp_path / "train.zip", {"train/train-org-img/10778.jpg": photo.read_bytes()})
    source = written(tmp_path / "copy", release(restricted=[(DRONE, "rescuenet", b"unknown")]))
    assert "opencv" in prepare("--source", source, "--rescuenet", archive, status=1)["faults"][DRONE]
    with Image.open(root / DRONE) as made:
        assert (made.format, made.size) == ("PNG", (896, 672))
        assert np.abs(np.asarray(made) - np.array([200, 100, 30])).max() <= 3


def test_the_miniature_and_a_real_release_never_share_a_folder(prepare, root, tmp_path):
    prepare()
    assert "Name another folder" in prepare("--miniature", status=2)["error"] and holds(root, FILES)
    root.rename(tmp_path / "real")
    made = prepare("--miniature")
    assert made["miniature"] and "stand-ins" in made["warnings"][0] and not list(root.rglob("*.safetensors"))
    assert "holds the miniature" in prepare(status=2)["error"]
    assert prepare("--miniature") == made
