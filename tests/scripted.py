"""A model that says what it is told to."""

from aftermap import load
from aftermap.agents.catalogue import agent_named
from aftermap.agents.episode import Episode, Limits
from aftermap.agents.gateway import Gateway
from aftermap.api.context import executor_for
from aftermap.llm.model import Completion, Message, ToolCall, Usage


def call(name, **arguments):
    return ToolCall(id="", name=name, arguments=arguments)


class Scripted:
    """Each reply is a call, a list of calls, text or an exception. The last is repeated for ever."""

    name = "scripted:test"

    def __init__(self, *replies, vision=False, context_tokens=32_000):
        self.replies, self.vision, self.context_tokens = list(replies), vision, context_tokens
        # The messages and tools of each request.
        self.requests = []

    def complete(self, messages, *, tools=(), max_tokens=1024, timeout_s=None):
        reply = self.replies[min(len(self.requests), len(self.replies) - 1)]
        self.requests.append((list(messages), list(tools)))
        if isinstance(reply, Exception):
            raise reply
        calls = [] if isinstance(reply, str) else reply if isinstance(reply, list) else [reply]
        calls = tuple(each.model_copy(update={"id": f"call_{len(self.requests)}_{n}"}) for n, each in enumerate(calls))
        message = Message(role="assistant", text=reply if isinstance(reply, str) else "", calls=calls)
        return Completion(message=message, usage=Usage(requests=1, input_tokens=100, output_tokens=10))


def gateway_for(*data, settings=None, **options):
    return Gateway(executor_for(load(*data, **options), settings))


def play(agent, model, question, gateway, *, schema=None, **limits):
    return Episode(question, gateway, model, Limits(**limits), schema).play(agent, agent_named(agent))
