"""Requests that wait when a service says so, and are tried again when they fail."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from time import sleep
from typing import Any, TypeVar

import httpx2

from aftermap.core.errors import AftermapError
from aftermap.core.version import __version__
from aftermap.sources.fetching.services import public

ATTEMPTS = 6
AGAIN = "Run the same command again to go on from where it stopped."
_FIRST_PAUSE_S, _LONGEST_WAIT_S, _SILENCE_S = 2.0, 900.0, 60.0
_Result = TypeVar("_Result")


class PassingError(Exception):
    """A failure that another attempt may not meet."""

    def __init__(self, cause: str, wait_s: float | None = None) -> None:
        super().__init__(cause)
        self.wait_s = wait_s


class RefusedError(AftermapError):
    """An answer that no further attempt would change."""

    def __init__(self, url: str, status: int) -> None:
        super().__init__(f"{public(url)}: answered HTTP {status} ({httpx2.codes.get_reason_phrase(status)}).")
        self.status = status


@dataclass(frozen=True)
class Web:
    client: httpx2.Client
    # A line that stays, and what is being done now.
    narrate: Callable[[str], None]
    announce: Callable[[str], None]

    def document(self, method: str, url: str, **options: Any) -> Any:
        def ask() -> Any:
            try:
                return accepted(self.client.request(method, url, **options), url).json()
            except ValueError:
                raise PassingError("the answer is not whole JSON") from None

        return self.persisting(ask, url)

    def persisting(self, attempt: Callable[[], _Result], url: str, held: Callable[[], int] = lambda: 0) -> _Result:
        """The count starts again after an attempt that raised what is `held`."""
        failures = 0
        while True:
            before = held()
            try:
                return attempt()
            except httpx2.InvalidURL:
                raise AftermapError(f"{public(url)}: is not a valid address.") from None
            except (httpx2.RequestError, PassingError) as error:
                cause = re.sub(r"\?\S+", "", str(error)).rstrip(".") or type(error).__name__
                asked = error.wait_s if isinstance(error, PassingError) else None
            failures = 1 if held() > before else failures + 1
            if failures == ATTEMPTS:
                raise AftermapError(f"{public(url)}: failed {ATTEMPTS} times: {cause}. {AGAIN}")
            wait_s = _FIRST_PAUSE_S * 2 ** (failures - 1) if asked is None else asked
            if wait_s > _LONGEST_WAIT_S:
                raise AftermapError(f"{public(url)}: {cause}, and asks for a wait of {wait_s / 60:,.0f} min. {AGAIN}")
            self.narrate(f"{public(url)}: {cause}. Trying again in {wait_s:.0f} s.")
            self.pause(wait_s)

    def pause(self, seconds: float) -> None:
        sleep(seconds)


def new_client() -> httpx2.Client:
    """Nominatim and Overpass require a client to name itself."""
    return httpx2.Client(headers={"User-Agent": f"aftermap/{__version__}"}, follow_redirects=True, timeout=_SILENCE_S)


def accepted(response: httpx2.Response, url: str) -> httpx2.Response:
    if response.is_server_error or response.status_code in (408, 429):
        raise PassingError(f"HTTP {response.status_code}", _asked_wait(response.headers.get("Retry-After", "")))
    if not response.is_success:
        raise RefusedError(url, response.status_code)
    return response


def unexpected(url: str, what: str) -> AftermapError:
    return AftermapError(f"{public(url)}: the answer is not {what}. The service may have changed or moved.")


def _asked_wait(text: str) -> float | None:
    """Retry-After holds seconds or a date."""
    if re.fullmatch(r"\d+(\.\d+)?", text.strip(), re.ASCII):
        return float(text)
    try:
        moment = parsedate_to_datetime(text)
    except ValueError:
        return None
    return max((moment.replace(tzinfo=moment.tzinfo or UTC) - datetime.now(UTC)).total_seconds(), 0.0)
