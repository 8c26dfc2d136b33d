"""Downloads that are tried again when they fail, and go on from where they stopped, in this run or a later one."""

import re
import shutil
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import httpx2

from aftermap.api.context import announce, narrate
from aftermap.core.errors import AftermapError
from aftermap.core.files import atomic_path, hash_json

ATTEMPTS = 5
# Multiplied by the number of the attempt that failed.
PAUSE_S = 10.0
_SILENCE_S = 60
_BEYOND_THE_END = 416
_Result = TypeVar("_Result")


class _Passing(Exception):
    """A failure that another attempt may not meet."""


@dataclass(frozen=True)
class Downloader:
    client: httpx2.Client
    # Where unfinished files wait.
    cache: Path
    # The error for an answer that no further attempt would change.
    refusal: Callable[[httpx2.Response], AftermapError]

    def document(self, url: str) -> Any:
        def ask() -> Any:
            try:
                return self._accepted(self.client.get(url)).json()
            except ValueError:
                raise _Passing("the answer is not JSON") from None

        return _persisting(ask, url, lambda: 0)

    def file(self, url: str, target: Path) -> None:
        """`target` appears only when it is whole."""
        partial = self.cache / f"{hash_json(url)[:24]}.part"
        try:
            self.cache.mkdir(parents=True, exist_ok=True)
            partial.touch()
            _persisting(lambda: self._continue(url, partial, target.name), url, lambda: partial.stat().st_size)
            with atomic_path(target) as landing:
                shutil.move(partial, landing)
            partial.with_suffix(".tag").unlink(missing_ok=True)
        except OSError as error:
            raise AftermapError(f"{self.cache}: cannot be written: {error.strerror or error}") from error

    def _continue(self, url: str, partial: Path, name: str) -> None:
        tag_file = partial.with_suffix(".tag")
        tag = tag_file.read_text(encoding="utf-8") if tag_file.is_file() else ""
        held = partial.stat().st_size
        # Ranges count the bytes as sent, so they must not be compressed.
        headers = {"Accept-Encoding": "identity"} | ({"Range": f"bytes={held}-"} if held else {})
        with self.client.stream("GET", url, headers=headers) as response:
            span = re.fullmatch(r"bytes (\d+)-\d+/(\d+|\*)", response.headers.get("Content-Range", ""))
            version = response.headers.get("ETag", "")
            resumed = response.status_code == httpx2.codes.PARTIAL_CONTENT
            fits = span is not None and int(span[1]) == held and version == tag
            if held and (response.status_code == _BEYOND_THE_END or (resumed and not fits)):
                partial.write_bytes(b"")
                return self._continue(url, partial, name)
            self._accepted(response)
            with partial.open("ab" if resumed else "wb") as stream:
                tag_file.write_text(version, encoding="utf-8")
                for chunk in response.iter_bytes():
                    stream.write(chunk)
                    announce(f"Fetching {name}: {stream.tell() / 1e6:,.0f} MB")
        if span and span[2] != "*" and partial.stat().st_size < int(span[2]):
            raise _Passing("the server sent only a part")
        return None

    def _accepted(self, response: httpx2.Response) -> httpx2.Response:
        if response.is_server_error or response.status_code in (408, 429):
            raise _Passing(f"HTTP {response.status_code}")
        if not response.is_success:
            raise self.refusal(response)
        return response


def client_with(headers: Mapping[str, str]) -> httpx2.Client:
    """The library drops `Authorization` when a redirect leads to another host."""
    return httpx2.Client(headers=dict(headers), follow_redirects=True, timeout=_SILENCE_S)


def _persisting(attempt: Callable[[], _Result], url: str, held: Callable[[], int]) -> _Result:
    """The count starts again after an attempt that got further than any before it."""
    failures, furthest = 0, held()
    while True:
        try:
            return attempt()
        except (httpx2.RequestError, _Passing) as error:
            failures = 1 if held() > furthest else failures + 1
            furthest = max(furthest, held())
            cause = str(error).rstrip(".") or type(error).__name__
            if failures == ATTEMPTS:
                raise AftermapError(
                    f"{url}: failed {ATTEMPTS} times: {cause}. Run the command again to go on from where it stopped."
                ) from error
            narrate(f"{url}: {cause}. Trying again in {PAUSE_S * failures:g} s.")
            time.sleep(PAUSE_S * failures)
