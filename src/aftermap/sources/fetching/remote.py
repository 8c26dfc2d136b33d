"""A file on a server, read in ranges. What has arrived is kept, so that a later run goes on from there."""

import io
import re
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import groupby
from pathlib import Path
from typing import Any

import httpx2
from rasterio import Env
from rasterio.errors import RasterioError

from aftermap.core.errors import AftermapError
from aftermap.core.files import hash_json
from aftermap.grid.gdal import gdal_cause, open_raster
from aftermap.sources.fetching.services import is_web_address, public
from aftermap.sources.fetching.tokens import Tokens
from aftermap.sources.fetching.web import AGAIN, PassingError, Web, accepted

CHUNK = 2**16
_CHUNKS_PER_REQUEST = 256


class Remote:
    """`store` is an SQLite file; without one, chunks are kept in memory."""

    def __init__(self, web: Web, href: str, tokens: Tokens | None, store: Path | None) -> None:
        if not is_web_address(href):
            raise AftermapError(f"{public(href)}: is not an open web address, and may bill whoever reads it.")
        self.name = public(href)
        # None if a server that ignores ranges does not say.
        self.size: int | None = None
        self.ranged = True
        self._web, self._href, self._tokens = web, href, tokens
        self._version: str | None = None
        self._failure: BaseException | None = None
        self._store = sqlite3.connect(store or ":memory:")
        self._store.execute("create table if not exists chunks (number integer primary key, bytes blob)")
        self._store.execute("create table if not exists about (version text, size integer)")
        self._held = {number for (number,) in self._store.execute("select number from chunks")}

    def close(self) -> None:
        self._store.commit()
        self._store.close()

    def probe(self) -> None:
        """Learns the size and whether ranges are honoured, and drops what is held of another version."""
        self._web.persisting(lambda: self._ask(0, 0, probing=True), self.name)

    def lacking(self, chunks: Iterable[int]) -> list[int]:
        return sorted(set(chunks) - self._held)

    def bytes_in(self, chunks: Iterable[int]) -> int:
        return sum(min(CHUNK, (self.size or 0) - number * CHUNK) for number in chunks)

    @property
    def whole(self) -> bool:
        return self.size is not None and len(self._held) * CHUNK >= self.size

    def download(self, chunks: Iterable[int]) -> None:
        lacking = enumerate(self.lacking(chunks))
        for _, run in groupby(lacking, lambda pair: (pair[1] - pair[0], pair[0] // _CHUNKS_PER_REQUEST)):
            self._download_run([number for _, number in run])

    def download_whole(self) -> None:
        if not self.whole:
            self._web.persisting(lambda: self._ask(0, None), self.name, lambda: len(self._held))

    def read(self, start: int, length: int) -> bytes:
        """For GDAL, through which no exception can pass: `dataset` raises it afterwards."""
        length = min(length, (self.size or 0) - start)
        if self._failure or length <= 0:
            return b""
        first, last = start // CHUNK, (start + length - 1) // CHUNK
        try:
            self.download(range(first, last + 1))
            query = "select bytes from chunks where number between ? and ? order by number"
            return b"".join(row[0] for row in self._store.execute(query, (first, last)))[start % CHUNK :][:length]
        except BaseException as error:
            self._failure = error
            return b""

    @contextmanager
    def dataset(self) -> Iterator[Any]:
        """GDAL gets the bytes from here, and never an address."""
        name = f"{hash_json(self.name)[:16]}.tif"

        def opener(path: str, mode: str = "rb") -> _Reader:
            if Path(path).name != name:
                raise FileNotFoundError(path)
            return _Reader(self)

        with self.reading(), Env(GDAL_DISABLE_READDIR_ON_OPEN="EMPTY_DIR"):  # noqa: SIM117
            with open_raster(name, opener=opener, driver="GTiff") as dataset:
                yield dataset

    @contextmanager
    def reading(self) -> Iterator[None]:
        try:
            yield
        except RasterioError as error:
            if not self._failure:
                self.drop()
                cause = re.sub(r"'?/vsi\S+ ?", "", gdal_cause(error)).rstrip(".")
                raise AftermapError(f"{self.name}: is not a sound GeoTIFF: {cause}. {AGAIN}") from None
        if self._failure:
            raise self._failure

    def _download_run(self, run: list[int]) -> None:
        def attempt() -> None:
            if left := self.lacking(run):
                self._ask(left[0], left[-1])
            if self.lacking(run):
                raise PassingError("the server sent only a part", 0)

        self._web.persisting(attempt, self.name, lambda: len(self._held))

    def _ask(self, first: int, last: int | None, *, probing: bool = False, renewed: bool = False) -> None:
        # Ranges count the bytes as sent, so they must not be compressed.
        headers = {"Accept-Encoding": "identity"}
        if last is not None:
            headers["Range"] = f"bytes={first * CHUNK}-{(last + 1) * CHUNK - 1}"
        url = self._tokens.signed(self._href) if self._tokens else self._href
        with self._web.client.stream("GET", url, headers=headers) as response:
            expired = response.status_code in (401, 403) and self._tokens and self._tokens.forget(self._href)
            if renewed or not expired:
                start = self._learn(accepted(response, self.name), first)
                if self.ranged or not probing:
                    self._keep(response, start)
                return
        self._ask(first, last, probing=probing, renewed=True)

    def _learn(self, response: httpx2.Response, first: int) -> int:
        """The chunk at which the answer begins."""
        self.ranged = response.status_code == httpx2.codes.PARTIAL_CONTENT
        size = "" if response.headers.get("Content-Encoding") else response.headers.get("Content-Length", "")
        if self.ranged:
            span = re.fullmatch(r"bytes (\d+)-\d+/(\d+)", response.headers.get("Content-Range", ""))
            if not span or int(span[1]) != first * CHUNK:
                raise PassingError("the server sent other bytes than were asked for")
            size = span[2]
        version = f"{response.headers.get('ETag') or response.headers.get('Last-Modified')} {size}"
        if self._version not in (None, version):
            raise AftermapError(f"{self.name}: changed on the server while it was read. {AGAIN}")
        if self._version is None:
            stored = self._store.execute("select version, size from about").fetchone()
            if stored is None or stored[0] != version:
                self.drop()
                self._store.execute("insert into about values (?, ?)", stored := (version, _whole_number(size)))
            self._version, self.size = stored
        return first if self.ranged else 0

    def _keep(self, response: httpx2.Response, number: int) -> None:
        waiting = bytearray()
        try:
            for piece in response.iter_bytes():
                waiting += piece
                while len(waiting) >= CHUNK:
                    self._put(number, waiting[:CHUNK])
                    del waiting[:CHUNK]
                    number += 1
            end = number * CHUNK + len(waiting)
            if self.size is None:
                self.size = end
                self._store.execute("update about set size = ?", (end,))
            if waiting and end == self.size:
                self._put(number, waiting)
        finally:
            self._store.commit()

    def _put(self, number: int, content: bytearray) -> None:
        self._store.execute("insert or replace into chunks values (?, ?)", (number, content))
        self._held.add(number)
        if len(self._held) % 64 == 0:
            self._store.commit()
            self._web.announce(f"Fetching {self.name.rpartition('/')[2]}: {len(self._held) * CHUNK / 1e6:,.0f} MB")

    def drop(self) -> None:
        self._store.executescript("delete from chunks; delete from about")
        self._held.clear()


def _whole_number(text: str) -> int | None:
    return int(text) if text.isdecimal() else None


class _Reader(io.RawIOBase):
    def __init__(self, remote: Remote) -> None:
        self._remote, self._at = remote, 0

    def read(self, size: int = -1) -> bytes:
        content = self._remote.read(self._at, size if size >= 0 else self._remote.size or 0)
        self._at += len(content)
        return content

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._at = offset + (0, self._at, self._remote.size or 0)[whence]
        return self._at

    def tell(self) -> int:
        return self._at
