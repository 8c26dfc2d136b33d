"""Why a request failed, and whether and when to send it again."""

import random
from dataclasses import dataclass
from typing import Any

from pydantic_ai import exceptions

MAX_RETRIES = 5
_FIRST_WAIT_S = 0.5
_LONGEST_REASON = 500


@dataclass(frozen=True)
class Failure:
    reason: str
    # It may pass, so the same request is worth sending again.
    passing: bool
    status: int | None = None
    retry_after_s: float | None = None

    def wait_s(self, retries: int) -> float:
        """Jitter keeps parallel runs from all coming back at once."""
        return max(self.retry_after_s or 0, _FIRST_WAIT_S * 2**retries * random.uniform(0.75, 1.25))


def failure_of(error: Exception) -> Failure:
    if isinstance(error, exceptions.ModelHTTPError):
        status = error.status_code
        # An account with no credit left also answers 429, and waiting does not refill it.
        spent = "insufficient_quota" in str(error.body)
        passing = (status in (408, 429) or status >= 500) and not spent
        return Failure(f"HTTP {status}: {_message(error.body)}", passing, status, error.retry_after)
    if isinstance(error, TimeoutError | exceptions.ModelTimeoutError):
        return Failure("it did not answer in time", passing=True)
    if isinstance(error, exceptions.ModelConnectionError):
        return Failure(f"the connection failed ({error.__cause__ or error})", passing=True)
    if isinstance(error, exceptions.ModelRequestRejectedError | exceptions.ContentFilterError | exceptions.UserError):
        return Failure(str(error), passing=False)
    # The providers' libraries do not check a body's shape, so a malformed one can raise anything.
    return Failure(f"its reply could not be read ({type(error).__name__}: {error})", passing=True)


def shortened(reason: str) -> str:
    """One printable line: a gateway's error may be a whole web page."""
    line = "".join(filter(str.isprintable, " ".join(reason.split())))
    return line.rstrip(".") if len(line) <= _LONGEST_REASON else line[:_LONGEST_REASON] + " …"


def _message(body: Any) -> str:
    if isinstance(body, list) and body:
        return _message(body[0])
    if isinstance(body, dict) and (key := next((x for x in ("error", "message", "detail") if body.get(x)), None)):
        # OpenRouter keeps the reason of the provider behind it in `metadata`.
        more = [str(body[x]) for x in ("param", "metadata", "loc") if body.get(x)]
        return _message(body[key]) + (f" ({', '.join(more)})" if more else "")
    return str(body or "no reason given")
