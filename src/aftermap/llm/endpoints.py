"""Where each provider is reached, and with which key, as the environment says."""

import os
from dataclasses import dataclass, field
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

from aftermap.core.errors import InputError


class _Provider(NamedTuple):
    url_variables: tuple[str, ...]
    default_url: str | None
    key_variables: tuple[str, ...]
    self_hosted: bool = False


PROVIDERS = {
    "openai": _Provider(("OPENAI_BASE_URL",), "https://api.openai.com/v1", ("OPENAI_API_KEY",)),
    "openrouter": _Provider(("OPENROUTER_BASE_URL",), "https://openrouter.ai/api/v1", ("OPENROUTER_API_KEY",)),
    "azure": _Provider(("AZURE_OPENAI_ENDPOINT",), None, ("AZURE_OPENAI_API_KEY",)),
    "gemini": _Provider(
        ("GOOGLE_GEMINI_BASE_URL",), "https://generativelanguage.googleapis.com", ("GEMINI_API_KEY", "GOOGLE_API_KEY")
    ),
    "anthropic": _Provider(("ANTHROPIC_BASE_URL",), "https://api.anthropic.com", ("ANTHROPIC_API_KEY",)),
    "ollama": _Provider(("OLLAMA_BASE_URL", "OLLAMA_HOST"), "http://127.0.0.1:11434", ("OLLAMA_API_KEY",), True),
    "vllm": _Provider(("VLLM_BASE_URL",), "http://127.0.0.1:8000", ("VLLM_API_KEY",), True),
    "llamacpp": _Provider(("LLAMACPP_BASE_URL",), "http://127.0.0.1:8080", ("LLAMA_API_KEY",), True),
}


@dataclass(frozen=True)
class Endpoint:
    provider: str
    model: str
    url: str = field(repr=False)
    key: str = field(repr=False)
    # `openai:` at an address that is not OpenAI's: any server may be behind it.
    compatible: bool = False
    azure_version: str | None = None

    @property
    def self_hosted(self) -> bool:
        return PROVIDERS[self.provider].self_hosted

    @property
    def is_gemini(self) -> bool:
        """Gemini's rules hold by whichever road it is reached."""
        return self.provider == "gemini" or (not self.self_hosted and "gemini" in self.model.lower())

    @property
    def host(self) -> str:
        return urlsplit(self.url).netloc.rpartition("@")[2]

    def redact(self, text: str) -> str:
        """Servers quote the credentials that they refuse."""
        password = urlsplit(self.url).password or ""
        for secret in (self.key, password, unquote(password)):
            # Shorter ones are placeholders, and would match ordinary words.
            if len(secret) >= 4:
                text = text.replace(secret, "[key]")
        return text


def endpoint_of(provider: str, model: str) -> Endpoint:
    known = PROVIDERS[provider]
    if provider == "openrouter" and "/" not in model:
        raise InputError(f"OpenRouter names a model with its maker: write openrouter:MAKER/{model}.")
    url = _address(provider, known)
    compatible = provider == "openai" and url != known.default_url
    variable, key = _first_set(known.key_variables)
    if not key and not (known.self_hosted or compatible):
        other = ", or OPENAI_BASE_URL for a server of your own" if provider == "openai" else ""
        raise InputError(f"{provider}:{model} needs a key. Set the environment variable {variable}{other}.")
    if not (key.isascii() and key.isprintable()) or " " in key:
        raise InputError(f"{variable} holds a space or a character that no key has. Set it to the key alone.")
    version = _first_set(("OPENAI_API_VERSION",))[1] if provider == "azure" and not url.endswith("/v1") else ""
    if provider == "azure" and not version and not url.endswith("/v1"):
        url = url.removesuffix("/openai") + "/openai/v1"
    return Endpoint(provider, model, url, key, compatible, version or None)


def _address(provider: str, known: _Provider) -> str:
    variable, given = _first_set(known.url_variables)
    url = (given or known.default_url or "").rstrip("/")
    if not url:
        raise InputError(f"{provider}: needs an address. Set the environment variable {variable}.")
    if variable == "OLLAMA_HOST" and "://" not in url:
        # It is also the address that Ollama listens on, and may lack a scheme, a host or a port.
        host, port = url.rsplit(":", 1) if ":" in url.rpartition("]")[2] else (url, "11434")
        url = f"http://{'127.0.0.1' if host in ('', '0.0.0.0') else host}:{port}"
    try:
        parts = urlsplit(url)
        sound = parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0 and url.isprintable()
    except ValueError:
        sound = False
    if not sound:
        raise InputError(f"{variable} is not a web address. Set it to one such as http://127.0.0.1:8000/v1.")
    return url + "/v1" if known.self_hosted and not url.endswith("/v1") else url


def _first_set(variables: tuple[str, ...]) -> tuple[str, str]:
    values = ((name, os.environ.get(name, "").strip()) for name in variables)
    return next((pair for pair in values if pair[1]), (variables[0], ""))
