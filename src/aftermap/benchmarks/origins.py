"""Where a release comes from: a folder, a zip archive, a data set on Hugging Face, or one on Kaggle."""

import base64
import os
import re
import shutil
import zipfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

import httpx2

from aftermap.benchmarks.downloading import Downloader, client_with
from aftermap.benchmarks.manifests import MANIFEST, plain_name
from aftermap.core.errors import AftermapError, InputError
from aftermap.core.files import atomic_path

_OWNER_AND_NAME = r"\w[\w.-]*/\w[\w.-]*"


@dataclass(frozen=True)
class Origin:
    label: str
    # Paths from the root of the release. None of them leaves it.
    names: Sequence[str]
    # Writes the named file to a path, whole or not at all.
    fetch: Callable[[str, Path], None]


@contextmanager
def local(path: Path) -> Iterator[Origin]:
    """A folder or a zip archive, with all its files."""
    if not path.is_dir():
        with _archive(path) as origin:
            yield origin
        return

    def copy(name: str, target: Path) -> None:
        if not os.access(path / name, os.R_OK):
            raise InputError(f"{path / name}: cannot be read.")
        with atomic_path(target) as partial:
            shutil.copyfile(path / name, partial)

    # A part may be a link to another disk; `rglob` follows none below the folder it starts from.
    files = [file for top in path.iterdir() for file in (top.rglob("*") if top.is_dir() else [top]) if file.is_file()]
    yield Origin(str(path), sorted(plain_name(file.relative_to(path).as_posix(), path) for file in files), copy)


@contextmanager
def _archive(path: Path) -> Iterator[Origin]:
    def unpack(name: str, target: Path) -> None:
        # Links and modes are not restored: a member is only ever bytes.
        try:
            with atomic_path(target) as partial, archive.open(name) as packed, partial.open("wb") as stream:
                shutil.copyfileobj(packed, stream)
        except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
            raise InputError(
                f"{path}: {name} cannot be unpacked: {error}. Delete the archive and get it again."
            ) from error

    try:
        archive = zipfile.ZipFile(path)
    except FileNotFoundError:
        raise InputError(f"{path}: there is no such folder or archive.") from None
    except (OSError, zipfile.BadZipFile) as error:
        raise InputError(f"{path}: is not a folder or a readable zip archive: {error}") from error
    with archive:
        yield Origin(str(path), [plain_name(x.filename, path) for x in archive.infolist() if not x.is_dir()], unpack)


def at_manifest(origin: Origin, manifest: str = MANIFEST) -> Origin:
    """The release inside an origin, which may have wrapped it in folders."""
    found = [name for name in origin.names if name.rpartition("/")[2] == manifest]
    if not found:
        raise InputError(f"{origin.label}: holds no {manifest}, so it is not a release.")
    depth = min(name.count("/") for name in found)
    first, *others = (name for name in found if name.count("/") == depth)
    if others:
        raise InputError(
            f"{origin.label}: holds more than one release: {first} and {others[0]}. Name the folder of one."
        )
    prefix = first.removesuffix(manifest)
    names = [name.removeprefix(prefix) for name in origin.names if name.startswith(prefix)]
    return Origin(origin.label, names, lambda name, target: origin.fetch(prefix + name, target))


@contextmanager
def hugging_face(repository: str, revision: str, cache: Path) -> Iterator[Origin]:
    """All files come from one commit. The hub's own client is not used: it starts a file afresh in each run."""
    from huggingface_hub import get_token

    if not re.fullmatch(_OWNER_AND_NAME, repository):
        raise InputError(f"--repo {repository}: a data set on Hugging Face is named OWNER/NAME.")
    site, token = _site("HF_ENDPOINT", "https://huggingface.co"), get_token()
    page = f"{site}/datasets/{repository}"

    def refusal(response: httpx2.Response) -> AftermapError:
        code, status = response.headers.get("X-Error-Code"), response.status_code
        login = "run `hf auth login` or set HF_TOKEN to a read token"
        if code == "RevisionNotFound":
            return InputError(f"{page}: has no revision '{revision}'. Name another with --revision.")
        if code == "GatedRepo" or status == 403:
            return InputError(
                f"{repository} is gated, and {'your token was refused' if token else 'no token was found'}. Accept "
                f"the form at {page}, then {login} of that account. A fine-grained token needs access to public "
                "gated repositories."
            )
        if code == "RepoNotFound" or status == 401:
            return InputError(f"{page}: is not there, or not open to you. Name another with --repo, or {login}.")
        return AftermapError(f"{page}: answered HTTP {status} for {response.url.path}.")

    with client_with(_bearer(token, "The Hugging Face token")) as client:
        downloader = Downloader(client, cache, refusal)
        listing = downloader.document(f"{site}/api/datasets/{repository}/revision/{quote(revision, safe='')}")
        try:
            commit = quote(listing["sha"], safe="")
            names = [plain_name(each["rfilename"], page) for each in listing["siblings"]]
        except (KeyError, TypeError, AttributeError) as error:
            raise AftermapError(f"{page}: did not answer with a list of files.") from error
        yield Origin(
            f"{page} at {revision} ({commit[:12]})",
            names,
            lambda name, target: downloader.file(f"{page}/resolve/{commit}/{quote(name)}", target),
        )


@contextmanager
def kaggle(dataset: str, cache: Path) -> Iterator[Origin]:
    """Kaggle sends one archive of everything. It stays in the cache, so that a second run fetches nothing."""
    named = re.fullmatch(rf"({_OWNER_AND_NAME})(?:/versions/(\d+))?", dataset)
    if not named:
        raise InputError(f"kaggle:{dataset}: a data set on Kaggle is named OWNER/NAME or OWNER/NAME/versions/NUMBER.")
    url = f"{_site('KAGGLE_API_ENDPOINT', 'https://www.kaggle.com')}/api/v1/datasets/download/{named[1]}"
    headers = _bearer(os.environ.get("KAGGLE_API_TOKEN"), "KAGGLE_API_TOKEN")
    if not headers and (user := os.environ.get("KAGGLE_USERNAME")) and (key := os.environ.get("KAGGLE_KEY")):
        headers = {"Authorization": f"Basic {base64.b64encode(f'{user}:{key}'.encode()).decode()}"}

    def refusal(response: httpx2.Response) -> AftermapError:
        return InputError(
            f"kaggle:{dataset}: is not there, or not open to you (HTTP {response.status_code}). For a private data "
            "set, set KAGGLE_API_TOKEN, or KAGGLE_USERNAME and KAGGLE_KEY."
        )

    archive = cache / f"kaggle-{dataset.replace('/', '+')}.zip"
    if not zipfile.is_zipfile(archive):
        with client_with(headers) as client:
            query = f"?datasetVersionNumber={named[2]}" if named[2] else ""
            Downloader(client, cache, refusal).file(url + query, archive)
    with _archive(archive) as origin:
        yield origin


def _site(variable: str, usual: str) -> str:
    site = (os.environ.get(variable) or usual).rstrip("/")
    if not re.match(r"https?://\S+$", site):
        raise InputError(f"{variable}={site}: must be an address that starts with https:// or http://.")
    return site


def _bearer(token: str | None, name: str) -> dict[str, str]:
    token = (token or "").strip()
    # The HTTP library would quote such a token in its error.
    if not re.fullmatch(r"[!-~]*", token):
        raise InputError(f"{name} holds a space or a character that no token has.")
    return {"Authorization": f"Bearer {token}"} if token else {}
