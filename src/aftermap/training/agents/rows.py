"""A training row: one conversation of one role."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator

from aftermap.core.errors import InputError
from aftermap.core.files import write_text
from aftermap.plans.stored import explain

ROLES = ("orc", "ga", "pa", "vra", "single")
_Stored = TypeVar("_Stored", bound=BaseModel)


class RowMessage(BaseModel):
    model_config = ConfigDict(frozen=True)

    role: Literal["system", "user", "assistant"]
    content: str
    # Loss is on assistant messages, except the failures of a failure-and-recovery row.
    train: bool = True


class Row(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    format: Literal[1] = 1
    id: str
    # Rows of one group are never on both sides of a validation split.
    group: str
    # One of ROLES.
    role: str
    # For sampling, not for the loss.
    training_weight: float = Field(default=1.0, gt=0)
    messages: list[RowMessage]

    @field_validator("role")
    @classmethod
    def _known(cls, role: str) -> str:
        if role.lower() not in ROLES:
            raise ValueError(f"must be one of {', '.join(ROLES)}")
        return role.lower()

    @field_validator("messages")
    @classmethod
    def _teaches(cls, messages: list[RowMessage]) -> list[RowMessage]:
        if not any(each.role == "assistant" and each.train for each in messages):
            raise ValueError("must hold an assistant message to train on")
        return messages

    def as_json(self) -> dict[str, Any]:
        messages = [each.model_dump(exclude_defaults=True) for each in self.messages]
        return self.model_dump(exclude={"messages"}) | {"messages": messages}


def write_rows(path: Path, rows: Iterable[Row]) -> None:
    write_text(path, "".join(json.dumps(row.as_json()) + "\n" for row in rows))


def read_rows(path: Path) -> list[Row]:
    return [parsed(Row, line, f"{path}, line {number}") for number, line in lines_of(path)]


def lines_of(path: Path) -> list[tuple[int, str]]:
    """Those that are not blank, with their numbers."""
    try:
        lines = path.read_text(encoding="utf-8-sig").split("\n")
    except (OSError, UnicodeError) as error:
        raise InputError(f"{path}: cannot be read as UTF-8 text ({error}).") from error
    return [(number, line) for number, line in enumerate(lines, start=1) if line.strip()]


def parsed(kind: type[_Stored], line: str, where: str) -> _Stored:
    try:
        return kind.model_validate_json(line)
    except ValidationError as error:
        raise InputError(f"{where}: {explain(error)}") from None
