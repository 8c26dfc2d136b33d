"""The model that the published environment variables name."""

import os

from aftermap.core.errors import InputError
from aftermap.llm.endpoints import PROVIDERS, Endpoint, endpoint_of
from aftermap.llm.model import Model
from aftermap.llm.opening import open_model


def model_from_environment() -> Model:
    """A key alone configures nothing: pictures are sent only to a model that the user named."""
    name = _variable("DORA_SUMMARIZE_MODEL")
    if not name:
        raise InputError("No language model is configured. Set DORA_SUMMARIZE_MODEL, or give --model.")
    if name.partition(":")[0] in (*PROVIDERS, "hf"):
        return open_model(name)
    if name.startswith(("gpt", "o1", "o3", "o4")):
        deployment = _variable("AZURE_OPENAI_ENDPOINT") and _variable("AZURE_OPENAI_DEPLOYMENT")
        return open_model(f"azure:{deployment}" if deployment else f"openai:{name}")
    if name.startswith("gemini"):
        return open_model(f"gemini:{name}")
    from aftermap.llm.remote import RemoteModel

    url, key = _variable("DORA_SUMMARIZE_BASE_URL").rstrip("/"), _variable("DORA_SUMMARIZE_API_KEY")
    if url and url != PROVIDERS["openrouter"].default_url:
        return RemoteModel(Endpoint("openai", name, url, key, compatible=True))
    if key:
        return RemoteModel(Endpoint("openrouter", name, str(PROVIDERS["openrouter"].default_url), key))
    return RemoteModel(endpoint_of("openrouter", name))


def _variable(name: str) -> str:
    return os.environ.get(name, "").strip()
