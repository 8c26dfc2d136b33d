"""A conversation that stays within a model's context, however long it runs."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from aftermap.agents.briefing import defused
from aftermap.agents.cards import as_text, result_card
from aftermap.agents.gateway import Gateway
from aftermap.layers.values import Quantity, Record
from aftermap.llm.model import Message, estimate_tokens

# What a chat template adds to a message or a call.
_WRAPPING_TOKENS = 12
_LONGEST_CALL, _LONGEST_ADVICE = 140, 400
_FOLDED = "\nResults so far, as data:\n"


@dataclass(eq=False)
class Transcript:
    gateway: Gateway
    # The layers and the question, which always stay.
    opening: str
    # Each is a reply of the model and all that answered it. They are kept or folded whole.
    exchanges: list[list[Message]] = field(default_factory=list)
    # What stands for the folded exchanges. It changes only at a fold, so that a cached prefix lasts until the next.
    ledger: str = ""

    def add(self, *exchange: Message) -> None:
        self.exchanges.append(list(exchange))

    def messages(self, system: str, budget_tokens: int) -> list[Message]:
        """Within the budget, provided that `system` and the opening are."""
        head = [Message(role="system", text=system), Message(role="user", text=self.opening)]
        room = budget_tokens - tokens_in(head)
        if estimate_tokens(self.ledger) + sum(map(tokens_in, self.exchanges)) > room:
            self._fold(room)
        opening = Message(role="user", text=self.opening + self.ledger)
        return [head[0], opening, *(message for exchange in self.exchanges for message in exchange)]

    def _fold(self, room: int) -> None:
        # Far more than is needed now, so that several turns pass before the next fold.
        while len(self.exchanges) > 1 and sum(map(tokens_in, self.exchanges)) > room // 4:
            del self.exchanges[0]
        closing = ""
        if sum(map(tokens_in, self.exchanges)) > room * 3 // 4:
            self.exchanges.clear()
            last = self.gateway.trace[-1:]
            closing = "".join(f"\nLast error: {as_text(x.text[:_LONGEST_ADVICE])}" for x in last if not x.ok)
        left = min(room - sum(map(tokens_in, self.exchanges)), room // 2)
        closing = defused(closing) if estimate_tokens(_FOLDED + defused(closing)) < left else ""
        lines = self._lines(left - estimate_tokens(_FOLDED + closing))
        self.ledger = _FOLDED + "\n".join(lines) + closing if lines or closing else ""

    def _lines(self, budget_tokens: int) -> list[str]:
        """A line for each result, the newest first served. Older ones are only named, and then only counted."""
        lines: list[str] = []
        names = list(self.gateway.steps)
        while names and estimate_tokens("\n".join([line := self._line(names[-1]), *lines])) < budget_tokens * 3 // 4:
            lines.insert(0, line)
            names.pop()
        # The first results are the footprints and networks that later steps need.
        for shown in range(len(names), 0, -1):
            more = f" and {len(names) - shown} more" if shown < len(names) else ""
            named = ["Earlier: " + " ".join(f"${name}" for name in names[:shown]) + more, *lines]
            if estimate_tokens("\n".join(named)) < budget_tokens:
                return named
        return lines

    def _line(self, name: str) -> str:
        step, _ = self.gateway.steps[name]
        value = handle.value if (handle := self.gateway.scope.results.get(name)) else None
        if isinstance(value, Record):
            gives = "fields " + " ".join(value.fields)
        elif isinstance(value, Quantity):
            gives = as_text(result_card(value))
        else:
            gives = "skipped" if value is None else value.kind
        return defused(f"${name} = {step.tool}{as_text(step.args)[:_LONGEST_CALL]}: {gives}")


def tokens_in(messages: Iterable[Message]) -> int:
    return sum(sum(estimate_tokens(text) + _WRAPPING_TOKENS for text in _texts(message)) for message in messages)


def _texts(message: Message) -> Sequence[str]:
    # A provider's state can hold the model's reasoning, which is sent back.
    state = "" if message.state is None else as_text(message.state)
    return [message.text + state, *(call.name + as_text(call.arguments) for call in message.calls)]
