"""The terminal: results on standard output; progress, notes and errors on standard error."""

import json
import re
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, redirect_stdout, suppress
from typing import Any

import typer

from aftermap.core.errors import AftermapError, InputError, PlanError

DONE, FAILED, BAD_INPUT, REFUSED = 0, 1, 2, 3
# Names come from users' files, and must not be able to drive the terminal.
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_LOG_EVERY_SECONDS = 3


def say(text: str = "", *, aside: bool = False) -> None:
    stream = sys.stderr if aside else sys.stdout
    encoding = stream.encoding or "utf-8"
    print(_CONTROL.sub("?", text).encode(encoding, "backslashreplace").decode(encoding), file=stream, flush=True)


def carry_out(
    work: Callable[[], dict[str, Any]],
    show: Callable[[dict[str, Any]], None],
    *,
    as_json: bool,
    debug: bool,
    scheduler: str | None = None,
    status_of: Callable[[dict[str, Any]], int] = lambda _: DONE,
) -> None:
    """Do the work, print its document, and exit with the status it calls for."""
    try:
        # Whatever a library prints must not get into the document.
        with _progress(), _steps(), redirect_stdout(sys.stderr), _on(scheduler):
            document = work()
    except Exception as error:
        if debug or "--debug" in sys.argv:
            raise
        _report(error, as_json)
        raise typer.Exit(BAD_INPUT if isinstance(error, InputError) else FAILED) from None
    if as_json:
        print(json.dumps(document, indent=2, allow_nan=False))
    else:
        show(document)
    for assumption in [] if as_json else document.get("assumptions", []):
        say(f"assumed: {assumption}", aside=True)
    for warning in document.get("warnings", []):
        say(f"warning: {warning}", aside=True)
    raise typer.Exit(status_of(document))


@contextmanager
def until_interrupted(*, debug: bool) -> Iterator[None]:
    """Around a server, for which Ctrl-C is the usual end."""
    try:
        yield
    except InputError as error:
        if debug or "--debug" in sys.argv:
            raise
        say(f"error: {error}", aside=True)
        raise typer.Exit(BAD_INPUT) from None
    except KeyboardInterrupt:
        pass


def _report(error: Exception, as_json: bool) -> None:
    known = isinstance(error, AftermapError)
    message = (
        str(error) if known else f"{type(error).__name__}: {error}. This is a fault in Aftermap; --debug shows where."
    )
    say(f"error: {(message := _with_addresses(message))}", aside=True)
    if as_json:
        problems = {"problems": list(error.problems)} if isinstance(error, PlanError) else {}
        print(json.dumps({"status": "failed", "error": message, **problems}, indent=2))


def _with_addresses(message: str) -> str:
    """In place of their mirrors in the cache, and with the slash that a `Path` drops."""
    from aftermap.api.storage.mirror import Mirror

    with suppress(AftermapError):
        message = Mirror().named(message)
    return re.sub(r"(?<![\w/])s3:/(?!/)", "s3://", message)


def _on(scheduler: str | None) -> AbstractContextManager[None]:
    from aftermap.api.context import scheduled

    return scheduled(scheduler)


def _steps() -> AbstractContextManager[None]:
    from aftermap.api.context import listening

    return listening(lambda line: say(line, aside=True))


@contextmanager
def _progress() -> Iterator[None]:
    """A bar on a terminal; elsewhere a line every few seconds, so that quick work stays quiet."""
    from aftermap.api.context import watching

    if not sys.stderr.isatty():
        last = time.monotonic()

        def log(work: str, done: int, total: int) -> None:
            nonlocal last
            if time.monotonic() - last >= _LOG_EVERY_SECONDS:
                say(f"{work}: {done} of {total}" if total else work, aside=True)
                last = time.monotonic()

        with watching(log):
            yield
        return

    from rich.console import Console
    from rich.progress import BarColumn, Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

    columns = (SpinnerColumn(), TextColumn("{task.description}", markup=False), BarColumn(), TimeElapsedColumn())
    with Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task("Starting", total=None)

        def update(work: str, done: int, total: int) -> None:
            # A task that reaches its total would stop its clock.
            bar.update(task, description=_CONTROL.sub("?", work), completed=done, total=total + 1)

        with watching(update):
            yield
