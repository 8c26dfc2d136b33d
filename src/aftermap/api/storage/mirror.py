"""Copies of objects in the cache, at paths that spell their addresses. Each is fetched once for each version."""

import os
import shutil
from collections.abc import Collection, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path, PurePosixPath
from typing import Any

from aftermap.api.context import announce
from aftermap.api.storage.store import Store, Stored, partial_file
from aftermap.core.addresses import Address, is_address, parse_address
from aftermap.core.errors import AftermapError, InputError, PlanError
from aftermap.core.files import hash_json, write_text
from aftermap.core.limits import require
from aftermap.layers.reading.formats import is_sidecar, vrt_members
from aftermap.layers.saved_runs import EVIDENCE_FILE
from aftermap.layers.stated import absolute
from aftermap.plans.cache import Cache
from aftermap.plans.upkeep import note_growth

_AT_ONCE = 8
# The same address means another object on another server.
_SERVER_VARIABLES = ("AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL", "AWS_PROFILE")


class Mirror:
    """For one call: it asks the store about each address once."""

    def __init__(self, cache: Cache | None = None) -> None:
        server = hash_json([os.environ.get(name) for name in _SERVER_VARIABLES])[:8]
        self._cache = cache or Cache.default()
        self.root = self._cache.folder.resolve() / "s3" / server
        self._store: Store | None = None
        self._fetched: set[Address] = set()

    def store(self, address: Address) -> Store:
        self._store = self._store or Store(address)
        return self._store

    def path_of(self, given: str | os.PathLike[str]) -> Path:
        """Where an address is mirrored. Any other path stays as it is."""
        if not is_address(given):
            return Path(given)
        self._cache.hold([path := self.root.joinpath(*parse_address(given))])
        return path

    def address_of(self, path: Path) -> Address | None:
        if self.root not in (path := absolute(path)).parents:
            return None
        bucket, *parts = path.relative_to(self.root).parts
        return Address(bucket, "/".join(parts))

    def named(self, value: Any) -> Any:
        """Text or a JSON document, with addresses in place of mirrored paths."""
        if isinstance(value, str):
            start = f"{self.root}{os.sep}"
            return value.replace(start, "s3://").replace(os.sep, "/") if start in value else value
        if isinstance(value, dict):
            return {key: self.named(each) for key, each in value.items()}
        return [self.named(each) for each in value] if isinstance(value, list) else value

    @contextmanager
    def naming_errors(self) -> Iterator[None]:
        try:
            yield
        except AftermapError as error:
            if isinstance(error, PlanError):
                error.problems = tuple(self.named(list(error.problems)))
            error.args = tuple(self.named(list(error.args)))
            raise

    def local(self, given: str | os.PathLike[str]) -> str:
        """The path to read, brought up to date if it is an address. `#LAYER` may follow."""
        path = self.path_of(given)
        if (address := self.address_of(path)) is None:
            return os.fspath(given)
        file = Path(str(path).rpartition("#")[0]) if "#" in path.name else None
        if not self.has(path) and not (file and file.suffix and self.has(file)):
            raise InputError(f"{address}: there is no such object, and no layer under it as a prefix.")
        return str(path)

    def listed(self, text: str) -> str:
        """As `local`, for a path in an event file or in evidence, whose reader reports what is missing."""
        self.has(path := self.path_of(text))
        return str(path)

    def has(self, path: Path) -> bool:
        """Whether it exists. A mirrored path is brought up to date first."""
        address = self.address_of(path)
        if address and address not in self._fetched:
            self._fetched.add(address)
            with self._room(address):
                if not self._fetch_file(address):
                    self._fetch_folder(address)
        return path.exists()

    def refresh(self, folder: Path, names: Collection[str]) -> None:
        """Bring just these files of a folder up to date, if it is mirrored."""
        if (address := self.address_of(folder)) is None:
            return
        wanted = {address.below(name) for name in names}
        parents = {Address(each.bucket, "".join(each.key.rpartition("/")[:2])) for each in wanted}
        found = [x for parent in parents for x in self._listed(parent, address, deep=False) if x.address in wanted]
        with self._room(address):
            self._match(found, [folder / name for name in names])

    def _fetch_file(self, address: Address) -> bool:
        """With its sidecars, and the members of a virtual raster."""
        if not address.key:
            return False
        path = self.path_of(str(address))
        start = path.stem + "." * bool(path.suffix)

        def belongs(name: str) -> bool:
            part = is_sidecar(Path(name)) or (path.suffix.lower() == ".tab" and name.lower().endswith(".dat"))
            return name == path.name or (name.startswith(start) and part)

        near = self._listed(Address(address.bucket, address.key.removesuffix(path.name) + start), address, deep=False)
        found = [each for each in near if belongs(PurePosixPath(each.address.key).name)]
        if address not in (each.address for each in found):
            if path.is_file():
                path.unlink(missing_ok=True)
            return False
        self._match(found, [each for each in path.parent.glob("*") if belongs(each.name)])
        return True

    def _fetch_folder(self, address: Address) -> None:
        """Without what a listing of layers passes over: hidden files, and the results of runs."""
        folder, start = self.path_of(str(address)), f"{address.key}/".lstrip("/")
        listed = self._listed(Address(address.bucket, start), address, deep=True)
        found = {each.address.key.removeprefix(start): each for each in listed}
        results = tuple(name.removesuffix(EVIDENCE_FILE) for name in found if name.endswith(f"/{EVIDENCE_FILE}"))

        def wanted(name: str) -> bool:
            return not name.startswith(results) and not any(part.startswith(".") for part in name.split("/"))

        layers = {name: each for name, each in found.items() if wanted(name) and name and not name.endswith("/")}
        for name, each in layers.items():
            if "" in name.split("/") or "\\" in name:
                raise InputError(f"{each.address}: its key has a double slash or a backslash. Rename it.")
            require("folder_depth", name.count("/"), address)
        # The copies of results are dropped too, unless their evidence shows them for what they are.
        marked = tuple(name for name in results if (folder / name / EVIDENCE_FILE).is_file())
        held = [x for x in folder.rglob("*") if not x.relative_to(folder).as_posix().startswith(marked)]
        self._match(list(layers.values()), [x for x in held if "/." not in f"/{x.relative_to(folder).as_posix()}"])
        self._fetched |= {each.address for each in layers.values()}
        if not layers:
            shutil.rmtree(folder, ignore_errors=True)

    def _listed(self, start: Address, about: Address, *, deep: bool) -> list[Stored]:
        found: list[Stored] = []
        for each in self.store(about).listing(start, deep=deep, about=about):
            found.append(each)
            require("files", len(found), about, or_more=True)
        return found

    def _match(self, found: list[Stored], held: Iterable[Path]) -> None:
        """Fetch what is new or changed, and drop those of `held` that the store no longer has."""
        targets = {self.root.joinpath(*each.address): each for each in found}
        if len({str(path).casefold() for path in targets}) < len(targets):
            folded = [str(path).casefold() for path in targets]
            twin = next(each for path, each in targets.items() if folded.count(str(path).casefold()) > 1)
            raise InputError(f"{twin.address}: another key differs from it only in case. Rename one.")
        self._cache.hold(targets)
        for path in held:
            if path not in targets and path.is_file():
                path.unlink(missing_ok=True)
        if due := {path: each for path, each in targets.items() if not self._is_current(path, each)}:
            self._download_all(due)
        for path in targets:
            with suppress(OSError):
                os.utime(_receipt(path))  # The cache evicts what was least recently used.
        self._fetched |= {each.address for each in found if self.root.joinpath(*each.address).suffix.lower() == ".vrt"}
        for path in targets:
            for member in vrt_members(path) if path.suffix.lower() == ".vrt" else ():
                if absolute(member) not in targets:
                    self.has(member)

    def _download_all(self, due: dict[Path, Stored]) -> None:
        first = next(iter(due.values())).address
        self.root.mkdir(parents=True, exist_ok=True)
        begun = [partial for path, each in due.items() if (partial := partial_file(each, path)).is_file()]
        needed = sum(each.size for each in due.values()) - sum(partial.stat().st_size for partial in begun)
        if needed > (free := shutil.disk_usage(self.root).free):
            raise InputError(
                f"{first}: with what belongs to it, needs {needed / 1e9:,.1f} GB in the cache, which has "
                f"{free / 1e9:,.1f} GB free. Move the cache with AFTERMAP_CACHE."
            )
        announce(f"Fetching {needed / 1e6:,.1f} MB from s3://{first.bucket}")
        pool = ThreadPoolExecutor(_AT_ONCE)
        try:
            list(pool.map(self._download, due, due.values()))
        finally:
            pool.shutdown(cancel_futures=True)
        note_growth(self._cache.folder, needed)

    def _download(self, path: Path, stored: Stored) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        if path.is_dir() and not any(each.is_file() for each in path.rglob("*")):
            shutil.rmtree(path)
        self.store(stored.address).download(stored, path)
        write_text(_receipt(path), _version(path, stored))

    def _is_current(self, path: Path, stored: Stored) -> bool:
        with suppress(OSError):
            os.utime(_receipt(path))  # The cache evicts what was used longest ago.
            return _receipt(path).read_text(encoding="utf-8") == _version(path, stored)
        return False

    @contextmanager
    def _room(self, address: Address) -> Iterator[None]:
        try:
            yield
        except (FileExistsError, NotADirectoryError, IsADirectoryError) as error:
            clash = self.named(str(error.filename2 or error.filename))
            raise InputError(f"{clash}: is both an object and a prefix, so it cannot be mirrored.") from None
        except OSError as error:
            raise InputError(f"{address}: cannot be copied to the cache: {error.strerror or error}") from error


def _receipt(path: Path) -> Path:
    return path.with_name(f".{hash_json(path.name)[:24]}.version")


def _version(path: Path, stored: Stored) -> str:
    """Of the object and of its copy, so that an edited copy is fetched again."""
    status = path.stat()
    return f"{stored.etag} {stored.size} {status.st_size} {status.st_mtime_ns}"
