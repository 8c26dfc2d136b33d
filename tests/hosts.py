"""The official MCP client, and real servers for it to talk to."""

import os
import subprocess
import sys
from contextlib import contextmanager

from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters

COMMAND = [sys.executable, "-m", "aftermap", "mcp"]


class Host:
    """The client's methods, without `await`."""

    def __init__(self, portal, client):
        self.portal, self.client = portal, client

    def do(self, method, *args, **options):
        return self.portal.call(lambda: getattr(self.client, method)(*args, **options))

    def call(self, tool, **arguments):
        result = self.do("call_tool", tool, arguments)
        assert not result.is_error, result.content[0].text
        return result.structured_content

    def advice(self, tool, **arguments):
        result = self.do("call_tool", tool, arguments)
        assert result.is_error, result.content[0].text
        return result.content[0].text


@contextmanager
def connected(server, **options):
    client = Client(server, read_timeout_seconds=120, **options)
    with start_blocking_portal() as portal, portal.wrap_async_context_manager(client):
        yield Host(portal, client)


def over_stdio(*arguments, cwd=None, env=None):
    command, *rest = [*COMMAND, *map(str, arguments)]
    return connected(StdioServerParameters(command=command, args=rest, cwd=cwd, env=env or dict(os.environ)))


@contextmanager
def listening(*arguments):
    """Yields the address."""
    command = [*COMMAND, *map(str, arguments), "--http", "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            yield next(line.split()[-1] for line in process.stderr if line.startswith("Serving MCP at"))
        finally:
            process.terminate()
            process.communicate()
