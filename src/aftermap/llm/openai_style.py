"""The providers that speak OpenAI's API, and the liberties that their servers take with it."""

import json
from typing import Any

import httpx2
from openai import AsyncAzureOpenAI, AsyncOpenAI
from openai.types.chat import ChatCompletion
from pydantic_ai.models.openai import OpenAIChatModel, OpenAIResponsesModel
from pydantic_ai.models.openrouter import OpenRouterModel
from pydantic_ai.profiles import ModelProfile
from pydantic_ai.providers.azure import AzureProvider
from pydantic_ai.providers.ollama import OllamaProvider
from pydantic_ai.providers.openai import OpenAIProvider
from pydantic_ai.providers.openrouter import OpenRouterProvider
from pydantic_ai.providers.vllm import VLLMProvider

from aftermap.llm.endpoints import Endpoint

# llama.cpp serves the same open models as vLLM, with the same chat templates.
_PROVIDERS: dict[str, Any] = {
    "openai": OpenAIProvider,
    "azure": AzureProvider,
    "openrouter": OpenRouterProvider,
    "ollama": OllamaProvider,
    "vllm": VLLMProvider,
    "llamacpp": VLLMProvider,
}


class _LenientChat(OpenAIChatModel):
    def validate_completion(self, response: ChatCompletion) -> Any:
        """Fills in what servers leave out and nothing depends on, so that a sound reply is not thrown away."""
        response.id, response.object = response.id or "", "chat.completion"
        response.model = response.model or self.model_name
        for index, choice in enumerate(response.choices or ()):
            choice.index = index
            if choice.finish_reason not in ("length", "tool_calls", "content_filter", "error"):
                choice.finish_reason = "stop"
            for call in getattr(choice.message, "tool_calls", None) or ():
                call.id = str(call.id or "")
                function = getattr(call, "function", None)
                if function is not None and not isinstance(function.arguments, str):
                    function.arguments = "" if function.arguments is None else json.dumps(function.arguments)
        return super().validate_completion(response)


class _LenientOpenRouter(_LenientChat, OpenRouterModel):
    pass


def connect_openai(
    endpoint: Endpoint, http: httpx2.AsyncClient, profile: ModelProfile, *, responses: bool
) -> OpenAIChatModel | OpenAIResponsesModel:
    # Given no key, the library would send OPENAI_API_KEY to whichever server this is.
    options: dict[str, Any] = {"api_key": endpoint.key or "none", "http_client": http, "max_retries": 0}
    client = (
        AsyncAzureOpenAI(azure_endpoint=endpoint.url, api_version=endpoint.azure_version, **options)
        if endpoint.azure_version
        else AsyncOpenAI(base_url=endpoint.url, **options)
    )
    provider = _PROVIDERS[endpoint.provider](openai_client=client)
    if responses:
        return OpenAIResponsesModel(endpoint.model, provider=provider, profile=profile)
    kind = _LenientOpenRouter if endpoint.provider == "openrouter" else _LenientChat
    return kind(endpoint.model, provider=provider, profile=profile)
