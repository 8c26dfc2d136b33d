"""Requests of the protocol, turned into calls on a session."""

import base64
import itertools
import json
import logging
import time
from contextlib import suppress
from typing import Any

import anyio.from_thread
import anyio.to_thread
from mcp import MCPError, types
from mcp.server import Server, ServerRequestContext
from pydantic import BaseModel, ValidationError

from aftermap.api.context import watching
from aftermap.api.session import Session
from aftermap.apps.mcp import listing
from aftermap.core.errors import AftermapError
from aftermap.core.text import suggest
from aftermap.core.version import __version__
from aftermap.plans.stored import explain

_PROGRESS_EVERY_SECONDS = 0.1
_log = logging.getLogger(__name__)


def server_for(session: Session) -> Server[Any]:
    tools = {tool.name: tool for tool in listing.listed_tools(session.toolset)}
    prompts = {prompt.name: prompt for prompt in listing.listed_prompts()}

    async def list_tools(_context: Any, _params: Any) -> types.ListToolsResult:
        return types.ListToolsResult(tools=list(tools.values()))

    async def list_prompts(_context: Any, _params: Any) -> types.ListPromptsResult:
        return types.ListPromptsResult(prompts=list(prompts.values()))

    async def get_prompt(_context: Any, params: types.GetPromptRequestParams) -> types.GetPromptResult:
        if (prompt := prompts.get(params.name)) is None:
            raise MCPError(types.INVALID_PARAMS, f"There is no prompt '{params.name}'. {suggest(params.name, prompts)}")
        text = types.TextContent(text=listing.prompt_text(prompt, (params.arguments or {}).get("path")))
        return types.GetPromptResult(
            description=prompt.description, messages=[types.PromptMessage(role="user", content=text)]
        )

    # Calls wait their turn here, where they can be cancelled, and not in threads that the transport needs too.
    turn = anyio.CapacityLimiter(1)

    async def call_tool(
        context: ServerRequestContext[Any], params: types.CallToolRequestParams
    ) -> types.CallToolResult:
        if params.name not in tools:
            return failure(f"There is no tool '{params.name}'. {suggest(params.name, tools)}")
        return await anyio.to_thread.run_sync(_carry_out, session, context, params, limiter=turn)

    return Server(
        "aftermap",
        version=__version__,
        title="Aftermap",
        instructions=listing.INSTRUCTIONS,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
        on_list_prompts=list_prompts,
        on_get_prompt=get_prompt,
    )


def _carry_out(
    session: Session, context: ServerRequestContext[Any], params: types.CallToolRequestParams
) -> types.CallToolResult:
    """In a worker thread."""
    count, last = itertools.count(1), 0.0

    def report(work: str, done: int, total: int) -> None:
        nonlocal last
        if time.monotonic() - last >= _PROGRESS_EVERY_SECONDS:
            last, message = time.monotonic(), f"{work}: {done} of {total}" if total else work
            # A caller that has gone away must not fail the work.
            with suppress(Exception):
                anyio.from_thread.run(context.session.report_progress, next(count), None, message)

    try:
        with watching(report):
            report(f"Running {params.name}", 0, 0)
            reply, image = _dispatch(session, params.name, params.arguments or {})
    except ValidationError as error:
        return failure(explain(error))
    except AftermapError as error:
        return failure(str(error))
    except Exception as error:
        _log.exception("%s failed", params.name)
        return failure(f"{params.name} failed: {type(error).__name__}: {error}")
    document = json.loads(text := reply.model_dump_json())
    content: list[types.ContentBlock] = [types.TextContent(text=text)]
    if image:
        content.append(types.ImageContent(data=base64.b64encode(image).decode(), mime_type="image/png"))
    return types.CallToolResult(content=content, structured_content=document, is_error=False)


def _dispatch(session: Session, name: str, arguments: dict[str, Any]) -> tuple[BaseModel, bytes | None]:
    given = {key: value for key, value in arguments.items() if value is not None}
    if name == "layers":
        return session.layers(**dict(listing.LayersArguments(**given))), None
    if name == "ask":
        answered = session.ask(**dict(listing.AskArguments(**given)))
        return answered, next(filter(None, map(session.drawn, answered.to_show)), None)
    if name == "show":
        return session.show(**dict(listing.ShowArguments(**given)))
    computed = session.call(name, arguments)
    return computed, session.drawn(computed.handle)


def failure(advice: str) -> types.CallToolResult:
    return types.CallToolResult(content=[types.TextContent(text=advice)], is_error=True)
