"""A loopback server that speaks every provider's dialect, enforces its rules, and misbehaves on request."""

import json
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from aftermap.llm.model import Message, ToolSpec
from tests.llm.dialects import Anthropic, Chat, Gemini, Responses, Say

KEY = "sk-not-a-real-key"
NATIVE = ["openai:gpt-4o", "gemini:gemini-3-flash-preview", "anthropic:claude-sonnet-4-5"]
EVERY = [*NATIVE, "openai:gemini-3-flash-preview", "openrouter:google/gemini-3-flash-preview", "azure:my-deployment"]
EVERY += ["ollama:qwen3:8b", "vllm:Qwen/Qwen3-8B", "llamacpp:granite", "openai:gpt-6.1-sol"]
QUESTION = [Message(role="system", text="Use tools."), Message(role="user", text="Where is the clinic?")]
CUT, SLOW = "cut the connection", "never answer"


def spec(name, description="Finds a place.", **properties):
    schema = {"type": "object", "properties": properties or {"name": {"type": "string"}}}
    return ToolSpec(name=name, description=description, schema_=schema)


def answered(message):
    return [message, *(Message(role="tool", text="Found.", call=call) for call in message.calls)]


@dataclass
class Raw:
    status: int
    body: object = "Try later."
    headers: dict = field(default_factory=dict)

    def encoded(self):
        body = {"error": {"message": self.body, "code": self.status}} if isinstance(self.body, str) else self.body
        return body if isinstance(body, bytes) else json.dumps(body).encode()


class Server(ThreadingHTTPServer):
    """Each sound request gets the next of `script`, whose last entry repeats. `pages` answers the other paths."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.script, self.pages = [Say("Hello.")], {}
        self.requests, self.headers, self.paths = [], [], []
        self.unsupported = ()
        self.closing = threading.Event()

    def respond(self, path, body):
        route = path.partition("?")[0]
        dialects = {
            "/completions": Chat,
            "/responses": Responses,
            ":generateContent": Gemini,
            "/v1/messages": Anthropic,
        }
        dialect = next((each for ending, each in dialects.items() if route.endswith(ending)), None)
        if dialect is None:
            return Raw(200, self.pages[route]) if route in self.pages else Raw(404, "No such page.")
        self.requests.append(body)
        if fields := [name for name in self.unsupported if name in body]:
            return Raw(400, f"Unsupported parameter: {fields[0]}")
        try:
            dialect.check(body)
        except AssertionError as broken:
            return Raw(400, f"Broken rule: {broken}")
        step = self.script.pop(0) if len(self.script) > 1 else self.script[0]
        return Raw(200, dialect.reply(body, step, len(self.requests))) if isinstance(step, Say) else step


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.headers.append({key.lower(): value for key, value in self.headers.items()})
        self.server.paths.append(self.path)
        step = self.server.respond(self.path, json.loads(sent or "null"))
        if step == SLOW:
            self.server.closing.wait(30)
            return
        raw = Raw(200, b'{"id": "r') if step == CUT else step
        with suppress(ConnectionError):
            self.send_response(raw.status)
            length = len(raw.encoded()) + (100 if step == CUT else 0)
            for key, value in {"Content-Type": "application/json", "Content-Length": length, **raw.headers}.items():
                self.send_header(key, str(value))
            self.end_headers()
            self.wfile.write(raw.encoded())

    do_GET = do_POST

    def log_message(self, *_):
        pass
