"""The language model of a benchmark run: a name of ours, or a config file as DORA publishes them."""

import os
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any, Literal
from urllib.parse import urlsplit

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from aftermap.benchmarks.sampling import settings_from
from aftermap.core.errors import InputError
from aftermap.core.text import listing
from aftermap.llm.endpoints import PROVIDERS, Endpoint, endpoint_of
from aftermap.llm.model import Model
from aftermap.llm.overrides import Overrides
from aftermap.plans.stored import explain, read_document

_KEY_VARIABLES = {
    "openai": ("OPENAI_API_KEY",),
    "gemini": ("GOOGLE_API_KEY", "GEMINI_API_KEY"),
    "azure": ("AZURE_OPENAI_API_KEY", "OPENAI_API_KEY"),
}
_AZURE_VERSION = "2024-12-01-preview"
_A_DAY_S = 86_400


class AgentSettings(BaseModel):
    model_config = ConfigDict(frozen=True)

    # Turns of the model and rounds of calls, together.
    recursion_limit: int = Field(default=50, ge=1)
    question_timeout_s: float = Field(default=900, gt=0, le=30 * _A_DAY_S)
    request_timeout_s: float = Field(default=1200, gt=0, le=30 * _A_DAY_S)
    filter_tools_by_trajectory: bool = True


class ModelConfig(BaseModel):
    """It holds no key: each worker reads that from its environment."""

    model_config = ConfigDict(frozen=True)

    name: str = ""
    provider: Literal["openai", "gemini", "azure"] = "openai"
    model: str = Field(min_length=1)
    base_url: str | None = None
    api_key_env: str | None = None
    azure_endpoint: str | None = None
    azure_deployment: str | None = None
    api_version: str | None = None
    generate_args: dict[str, Any] = {}
    agent: AgentSettings = AgentSettings()
    # `model` is one of our `provider:name`s, and the environment says the rest.
    by_name: bool = False


def read_config(given: str) -> ModelConfig:
    provider, _, name = given.partition(":")
    if name and provider.lower() in (*PROVIDERS, "hf") and not os.path.isfile(given):  # noqa: PTH113
        return ModelConfig(name=name.rstrip("/").rpartition("/")[2].replace(":", "-"), model=given, by_name=True)
    if not os.path.isfile(given):  # noqa: PTH113
        raise InputError(
            f"--model {given}: is neither a config file nor PROVIDER:NAME, where PROVIDER is "
            f"{listing([*PROVIDERS, 'hf'], joiner='or', limit=len(PROVIDERS) + 1)}."
        )
    try:
        config = ModelConfig.model_validate(read_document(Path(given)) | {"by_name": False})
    except ValidationError as error:
        raise InputError(f"{given}: {explain(error)}") from error
    return config if config.name else config.model_copy(update={"name": Path(given).stem})


def check_usable(config: ModelConfig, *, free_text: bool) -> None:
    """Raises InputError for what would fail every task, such as a missing key. Nothing is sent anywhere."""
    if not _is_local(config):
        settings_from(config.generate_args, _endpoint(config))
    elif free_text:
        raise InputError(
            f"{config.model} is held to tool calls, and the published agent answers in text. "
            "Serve the model with Ollama or vLLM, or choose another --agent."
        )


def open_speaker(config: ModelConfig, *, free_text: bool = False) -> Model:
    """Once in a process. With `free_text`, the model may reply without a tool call."""
    return _opened(config.model_dump_json(), free_text)


@cache
def _opened(document: str, free_text: bool) -> Model:
    from aftermap.llm.opening import open_model
    from aftermap.llm.remote import RemoteModel

    config = ModelConfig.model_validate_json(document)
    if _is_local(config) or (config.by_name and not free_text):
        return open_model(config.model)
    endpoint = _endpoint(config)
    # As published, only the question's limit holds for Gemini.
    silence_s = config.agent.question_timeout_s if endpoint.provider == "gemini" else config.agent.request_timeout_s
    overrides = Overrides(settings_from(config.generate_args, endpoint), silence_s, free_text)
    return RemoteModel(endpoint, overrides=overrides)


def _is_local(config: ModelConfig) -> bool:
    return config.by_name and config.model.lower().startswith("hf:")


def _endpoint(config: ModelConfig) -> Endpoint:
    if config.by_name:
        provider, _, model = config.model.partition(":")
        return endpoint_of(provider.lower(), model)
    variables = (config.api_key_env,) if config.api_key_env else _KEY_VARIABLES[config.provider]
    if not (key := _first_set(variables)):
        raise InputError(f"The model {config.name} needs a key. Set the environment variable {variables[0]}.")
    known = PROVIDERS[config.provider]
    stated = {"openai": config.base_url, "azure": config.azure_endpoint}.get(config.provider)
    url = (stated or _first_set(known.url_variables) or known.default_url or "").rstrip("/")
    if not url.startswith(("http://", "https://")):
        field = {"openai": "base_url, or ", "azure": "azure_endpoint, or "}.get(config.provider, "")
        raise InputError(f"The model {config.name} needs a web address. Set {field}{known.url_variables[0]}.")
    if config.provider == "azure":
        deployment = config.azure_deployment or _first_set(["AZURE_OPENAI_DEPLOYMENT"]) or config.model
        version = config.api_version or _first_set(["AZURE_OPENAI_API_VERSION"]) or _AZURE_VERSION
        return Endpoint("azure", deployment, url, key, azure_version=version)
    if urlsplit(url).hostname == "openrouter.ai" and "/" in config.model:
        # So that its reasoning details go back, and its bill is read.
        return Endpoint("openrouter", config.model, url, key)
    compatible = config.provider == "openai" and url != known.default_url
    return Endpoint(config.provider, config.model, url, key, compatible)


def _first_set(variables: Sequence[str]) -> str:
    return next(filter(None, (os.environ.get(name, "").strip() for name in variables)), "")
