"""The Planetary Computer's short-lived tokens. They stay in memory."""

import os
from datetime import UTC, datetime, timedelta
from urllib.parse import urlsplit

from aftermap.core.errors import AftermapError
from aftermap.sources.fetching.services import endpoint
from aftermap.sources.fetching.web import RefusedError, Web, unexpected

KEY_VARIABLE = "PC_SDK_SUBSCRIPTION_KEY"
_RENEWED_AHEAD = timedelta(minutes=2)


class Tokens:
    def __init__(self, web: Web) -> None:
        self._web = web
        self._held: dict[str, tuple[str, datetime]] = {}

    def signed(self, href: str) -> str:
        if (store := self._store(href)) is None:
            return href
        if store not in self._held or self._held[store][1] - datetime.now(UTC) < _RENEWED_AHEAD:
            self._held[store] = self._new(store)
        return f"{href}{'&' if '?' in href else '?'}{self._held[store][0]}"

    def forget(self, href: str) -> bool:
        """After a refusal. Whether there was a token to renew."""
        return self._held.pop(self._store(href) or "", None) is not None

    def _store(self, href: str) -> str | None:
        """Account and container. A token goes only to Azure's storage, or to the host that issues it."""
        parts = urlsplit(href)
        host = parts.hostname or ""
        if host.endswith(".blob.core.windows.net") or host == urlsplit(endpoint("PLANETARY")).hostname:
            return f"{host.partition('.')[0]}/{parts.path.lstrip('/').partition('/')[0]}"
        return None

    def _new(self, store: str) -> tuple[str, datetime]:
        url, key = f"{endpoint('PLANETARY')}/sas/v1/token/{store}", os.environ.get(KEY_VARIABLE, "").strip()
        if not (key.isascii() and key.isprintable()):
            raise AftermapError(f"{KEY_VARIABLE}: holds characters that no key has. Copy it again.")
        headers = {"Ocp-Apim-Subscription-Key": key} if key else {}
        try:
            # A redirect would carry the key to another host.
            reply = self._web.document("GET", url, headers=headers, follow_redirects=not key)
        except RefusedError as error:
            raise AftermapError(f"{error} It may need a valid Planetary Computer key in {KEY_VARIABLE}.") from None
        try:
            expiry = datetime.fromisoformat(reply["msft:expiry"])
            return reply["token"].lstrip("?"), expiry.replace(tzinfo=expiry.tzinfo or UTC)
        except (KeyError, TypeError, ValueError, AttributeError):
            raise unexpected(url, "a token with its expiry") from None
