"""What the benchmarks' `run` commands say at their end."""

from typing import Any

from aftermap.apps.cli.console import say
from aftermap.core.text import counted


def show_finished(document: dict[str, Any], *, why_unanswered: str, place: str = "") -> None:
    earlier = f", and {document['skipped']} before" if document["skipped"] else ""
    where = f", in {place}" if place else ""
    say(f"Finished {document['finished']} of {counted(document['tasks'], 'task')}{earlier}{where}.")
    if document["unanswered"]:
        say(f"The agent gave no answer to {document['unanswered']} of them. {why_unanswered}")
    if document["errors"]:
        say(f"{counted(len(document['errors']), 'task')} ended in an error. --resume tries those again.")
