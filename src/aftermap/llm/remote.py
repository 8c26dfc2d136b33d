"""A model behind a web address."""

import asyncio
import re
import time
from collections.abc import Callable, Coroutine, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, cast

from pydantic_ai.direct import model_request
from pydantic_ai.exceptions import ContentFilterError
from pydantic_ai.messages import ModelResponse
from pydantic_ai.models import ModelRequestParameters
from pydantic_ai.profiles import ModelProfile
from pydantic_ai.settings import ModelSettings

from aftermap.core.errors import InputError
from aftermap.llm import capacity
from aftermap.llm.aliases import Aliases
from aftermap.llm.connecting import connect, http_client, needs_responses
from aftermap.llm.conversation import from_wire, to_wire
from aftermap.llm.endpoints import PROVIDERS, Endpoint
from aftermap.llm.failures import MAX_RETRIES, Failure, failure_of, shortened
from aftermap.llm.model import Completion, Message, ProviderError, ToolSpec, Usage
from aftermap.llm.overrides import Overrides
from aftermap.llm.toolbox import definition_of, within_limit

_DEFAULT_TIMEOUT_S = 600.0
# A hosted model that is silent this long has lost the request. One on a laptop may just be slow.
_HOSTED_SILENCE_S = 180.0
# Reasoning counts against the limit on a reply, and would leave no room for the call.
_THINKING_TOKENS = 8192
# What a request can do without, and the words by which a server's refusal names it.
_OPTIONAL = {
    "tool_choice": r"tool[_ ]?choice|function[_ ]?calling[_ ]?(config|mode)",
    "temperature": r"temperature",
    "length_field": r"max_completion_tokens",
}


class RemoteModel:
    def __init__(
        self,
        endpoint: Endpoint,
        *,
        context_tokens: int | None = None,
        vision: bool | None = None,
        overrides: Overrides | None = None,
    ) -> None:
        self.name = f"{endpoint.provider}:{endpoint.model}"
        # Told of each wait before a retry.
        self.on_wait: Callable[[str], None] = lambda _: None
        self._endpoint = endpoint
        self._known: dict[str, Any] = dict(connect(endpoint, http_client(endpoint), {}).profile)
        self._uses_responses = needs_responses(endpoint, self._known)
        self._overrides = overrides or Overrides()
        self._refused: set[str] = {"tool_choice"} if self._overrides.free_text else set()
        published = self._known.get("context_window")
        proprietary = endpoint.is_gemini or (published and "gpt-oss" not in endpoint.model)
        self._own_server = endpoint.self_hosted or (endpoint.compatible and not proprietary)
        # What a model could hold says nothing of what one's own server was started with.
        published = None if self._own_server else published
        served = capacity.ask_server(endpoint) if self._own_server else capacity.Served()
        if context_tokens and served.context_tokens and context_tokens > served.context_tokens:
            raise InputError(
                f"{self.name} is served with a context of {served.context_tokens:,} tokens, "
                f"not {context_tokens:,}. {self._context_remedy()}"
            )
        self.context_tokens = context_tokens or served.context_tokens or published or capacity.usual_context(endpoint)
        listed = self._known.get("supports_image_input") if endpoint.provider == "openrouter" else None
        self.vision = next(x for x in (vision, served.vision, listed, capacity.usually_sees(endpoint)) if x is not None)

    def complete(
        self,
        messages: Sequence[Message],
        *,
        tools: Sequence[ToolSpec] = (),
        max_tokens: int = 1024,
        timeout_s: float | None = None,
    ) -> Completion:
        silence_s = self._overrides.silence_s or (None if self._own_server else _HOSTED_SILENCE_S)
        deadline = time.monotonic() + (max(_DEFAULT_TIMEOUT_S, silence_s or 0) if timeout_s is None else timeout_s)
        tools = within_limit(tools, messages, self._endpoint)
        called = [call.name for message in messages for call in (*message.calls, message.call) if call]
        aliases = Aliases(tools, called)
        retries = 0
        while True:
            left_s = deadline - time.monotonic()
            allowed_s = min(left_s, silence_s or left_s)
            refused = frozenset(self._refused)
            reply = _run(self._attempt(messages, tools, aliases, refused, max_tokens, allowed_s))
            if not isinstance(reply, Failure):
                break
            if option := _refused_option(reply, refused):
                self._refused.add(option)
                continue
            wait_s = reply.wait_s(retries)
            if not reply.passing or retries == MAX_RETRIES or time.monotonic() + wait_s >= deadline:
                raise self._error(reply, retries)
            cause = f"HTTP {reply.status}" if reply.status else "no usable reply"
            self.on_wait(f"{self.name}: {cause}; retry {retries + 1} of {MAX_RETRIES} in {wait_s:.1f} s")
            time.sleep(wait_s)
            retries += 1
        read = reply.usage.input_tokens
        if capacity.was_truncated(self._endpoint, messages, tools, read=read, context_tokens=self.context_tokens):
            raise ProviderError(
                f"{self.name} read only {read:,} tokens of a longer prompt, so its reply cannot be trusted. "
                + self._context_remedy()
            )
        usage = Usage(
            requests=1,
            input_tokens=read,
            output_tokens=reply.usage.output_tokens,
            cost_usd=None if self._own_server else _cost_usd(reply),
            retries=retries,
        )
        message = from_wire(reply, messages, aliases, self._endpoint)
        return Completion(message=message, usage=usage, cut_short=reply.finish_reason == "length")

    async def _attempt(
        self,
        messages: Sequence[Message],
        tools: Sequence[ToolSpec],
        aliases: Aliases,
        refused: frozenset[str],
        max_tokens: int,
        allowed_s: float,
    ) -> ModelResponse | Failure:
        endpoint = self._endpoint
        # Without text as an option, pydantic-ai requires a call of those models that it knows can be held to one.
        forced = bool(tools) and "tool_choice" not in refused
        parameters = ModelRequestParameters(
            function_tools=[definition_of(tool, aliases, endpoint) for tool in tools],
            output_mode="tool" if forced else "text",
            allow_text_output=not forced,
        )
        settings = self._settings(refused, max_tokens)
        # A client belongs to one event loop, so each attempt has its own.
        async with http_client(endpoint) as http:
            model = connect(endpoint, http, self._profile(refused), responses=self._uses_responses)
            history = to_wire(messages, aliases, endpoint, model, vision=self.vision)
            try:
                async with asyncio.timeout(allowed_s):
                    reply = await model_request(
                        model, history, model_settings=settings, model_request_parameters=parameters, instrument=False
                    )
            except Exception as error:
                return failure_of(error)
        if reply.finish_reason == "content_filter" and not reply.parts:
            detail = reply.provider_details or {}
            why = (
                detail.get("refusal") or detail.get("block_reason") or detail.get("finish_reason") or "no reason given"
            )
            return failure_of(ContentFilterError(f"its content filter withheld the reply ({why})"))
        if not reply.parts and reply.finish_reason not in ("stop", "length"):
            return Failure(f"its reply was empty ({(reply.provider_details or {}).get('finish_reason')})", passing=True)
        return reply

    def _profile(self, refused: frozenset[str]) -> ModelProfile:
        # Schemas go as `definition_of` made them.
        profile: dict[str, Any] = {"json_schema_transformer": None, "supports_image_input": self.vision}
        # Most servers know only the older `max_tokens`, and OpenAI's reasoning models only the newer field.
        older = self._own_server or not self._known.get("openai_chat_supports_max_completion_tokens", True)
        profile["openai_chat_supports_max_completion_tokens"] = older == ("length_field" in refused)
        return cast(ModelProfile, profile)

    def _settings(self, refused: frozenset[str], max_tokens: int) -> ModelSettings:
        known = self._known
        thinks = known.get("thinking_enabled_by_default") or known.get("thinking_always_enabled")
        settings: dict[str, Any] = {}
        if self._uses_responses:
            # Unlike Chat Completions, that API keeps conversations unless told not to.
            settings["openai_store"] = False
        thinks = (thinks or self._endpoint.is_gemini) and not self._own_server
        settings["max_tokens"] = max_tokens + (_THINKING_TOKENS if thinks else 0)
        # Anthropic's API takes no temperature at all.
        takes_temperature = self._endpoint.provider != "anthropic" and "temperature" not in refused
        if takes_temperature and not (thinks or known.get("openai_supports_reasoning")):
            settings["temperature"] = 0.0
        if "tool_choice" in refused and self._endpoint.provider not in ("gemini", "anthropic"):
            from openai import omit

            # Some servers refuse the field itself, even as "auto".
            settings["extra_body"] = {"tool_choice": omit}
        return cast(ModelSettings, self._overrides.applied_to(settings, takes_temperature=takes_temperature))

    def _context_remedy(self) -> str:
        ollama = self._endpoint.provider == "ollama"
        return capacity.OLLAMA_REMEDY if ollama else "Start the server with a larger context."

    def _error(self, failure: Failure, retries: int) -> ProviderError:
        endpoint, provider = self._endpoint, PROVIDERS[self._endpoint.provider]
        tries = f" after {retries + 1} tries" if retries else ""
        text = f"{self.name} at {endpoint.host} failed{tries}: {shortened(endpoint.redact(failure.reason))}."
        if failure.status in (401, 403):
            text += f" Check {provider.key_variables[0]}."
        elif failure.status == 404:
            text += f" Check the model's name, and {provider.url_variables[0]}."
        elif failure.passing and failure.retry_after_s:
            text += f" It asks for a wait of {failure.retry_after_s:.0f} s."
        elif failure.status is None and failure.passing and self._own_server:
            text += f" Check that the server is running, and {provider.url_variables[0]}."
        return ProviderError(text)


def _refused_option(failure: Failure, refused: frozenset[str]) -> str | None:
    # OpenRouter answers 404 when no provider of a model takes an option, and llama.cpp 500.
    if failure.status not in (400, 404, 422, 500, 501):
        return None
    named = (option for option, words in _OPTIONAL.items() if re.search(words, failure.reason, re.IGNORECASE))
    return next((option for option in named if option not in refused), None)


def _cost_usd(reply: ModelResponse) -> float | None:
    """What the provider says it billed, or else the list price in the table that genai-prices ships with."""
    if isinstance(billed := (reply.provider_details or {}).get("cost"), int | float):
        return float(billed)
    try:
        return float(reply.cost().total_price) if reply.usage.input_tokens else None
    except (LookupError, ValueError):
        return None


def _run(attempt: Coroutine[Any, Any, ModelResponse | Failure]) -> ModelResponse | Failure:
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        pass
    else:
        # This thread's loop, a notebook's say, cannot be entered twice. An interrupt does not wait for the request.
        pool = ThreadPoolExecutor(1)
        try:
            return pool.submit(asyncio.run, attempt).result()
        finally:
            pool.shutdown(wait=False)
    # A runner with its own factory leaves the thread's current loop as it was.
    with asyncio.Runner(loop_factory=asyncio.new_event_loop) as runner:
        return runner.run(attempt)
