"""From a name such as `openai:gpt-4.1` to a model."""

from collections.abc import Callable
from pathlib import Path

from aftermap.core.errors import InputError
from aftermap.llm.endpoints import PROVIDERS, endpoint_of
from aftermap.llm.model import Model


def open_model(
    name: str,
    *,
    context_tokens: int | None = None,
    vision: bool | None = None,
    terse: bool | None = None,
    on_wait: Callable[[str], None] | None = None,
) -> Model:
    """`context_tokens` and `vision` override what is known of the model. A replay keeps those of its recording."""
    provider, _, model = (part.strip() for part in name.partition(":"))
    provider = provider.lower()
    if provider not in (*PROVIDERS, "hf", "replay") or not model:
        raise InputError(
            f"{name!r} is not a model's name. Write PROVIDER:NAME, where PROVIDER is one of "
            f"{', '.join(PROVIDERS)} or hf; or replay:FOLDER for a recorded run."
        )
    if context_tokens is not None and context_tokens < 1:
        raise InputError(f"context_tokens must be above 0, not {context_tokens}.")
    if terse and provider != "hf":
        raise InputError(f"{name}: only an hf: model can take terse prompts, which need a grammar.")
    if provider == "replay":
        from aftermap.llm.replay import open_replay

        return open_replay(Path(model))
    if provider == "hf":
        if vision:
            raise InputError(f"{name} is run on text alone. For pictures, serve the model with Ollama or vLLM.")
        from aftermap.llm.local import open_local

        return open_local(model, context_tokens=context_tokens, terse=terse)
    endpoint = endpoint_of(provider, model)
    from aftermap.llm.remote import RemoteModel

    remote = RemoteModel(endpoint, context_tokens=context_tokens, vision=vision)
    remote.on_wait = on_wait or remote.on_wait
    return remote
