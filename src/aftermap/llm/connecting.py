"""pydantic-ai's model for an endpoint. Only the library of the provider in use is loaded, and it never retries."""

import ssl
from collections.abc import Mapping
from functools import cache
from typing import Any
from urllib.parse import urlsplit

import httpx2
from pydantic_ai.models import Model as WireModel
from pydantic_ai.profiles import ModelProfile

from aftermap.llm.endpoints import Endpoint


def client_options(endpoint: Endpoint) -> dict[str, Any]:
    # A proxy cannot reach this machine's own servers.
    here = urlsplit(endpoint.url).hostname in ("localhost", "127.0.0.1", "::1")
    return {"verify": _certificates(), "trust_env": not here}


def http_client(endpoint: Endpoint) -> httpx2.AsyncClient:
    return httpx2.AsyncClient(timeout=httpx2.Timeout(600, connect=10), **client_options(endpoint))


def needs_responses(endpoint: Endpoint, known: Mapping[str, Any]) -> bool:
    """OpenAI's newest models refuse tools over Chat Completions while they reason."""
    reasons = known.get("thinking_enabled_by_default") or known.get("thinking_always_enabled")
    refuses = reasons and known.get("openai_chat_function_tools_require_reasoning_off")
    return endpoint.provider in ("openai", "azure") and bool(refuses)


def connect(
    endpoint: Endpoint, http: httpx2.AsyncClient, profile: ModelProfile, *, responses: bool = False
) -> WireModel[Any]:
    """`profile` overrides what pydantic-ai knows of the model."""
    if endpoint.provider == "anthropic":
        from anthropic import AsyncAnthropic
        from pydantic_ai.models.anthropic import AnthropicModel
        from pydantic_ai.providers.anthropic import AnthropicProvider

        client = AsyncAnthropic(api_key=endpoint.key, base_url=endpoint.url, http_client=http, max_retries=0)
        return AnthropicModel(endpoint.model, provider=AnthropicProvider(anthropic_client=client), profile=profile)
    if endpoint.provider == "gemini":
        from google.genai.types import HttpRetryOptions
        from pydantic_ai.models.google import GoogleModel
        from pydantic_ai.providers.google import GoogleProvider

        google = GoogleProvider(
            api_key=endpoint.key, base_url=endpoint.url, http_client=http, retry_options=HttpRetryOptions(attempts=1)
        )
        return GoogleModel(endpoint.model, provider=google, profile=profile)
    from aftermap.llm.openai_style import connect_openai

    return connect_openai(endpoint, http, profile, responses=responses)


@cache
def _certificates() -> ssl.SSLContext:
    return httpx2.create_ssl_context()
