"""The calls that the families' chains are made of."""

from typing import Any

Chain = list[dict[str, Any]]


def step(tool: str, **args: Any) -> dict[str, Any]:
    return {"tool": tool, "args": {"question": "question_1", **args}}
