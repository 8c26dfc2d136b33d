"""This benchmark's prompt files."""

from pathlib import Path

from aftermap.agents.briefing import template

_FOLDER = Path(__file__).parent / "prompts"


def prompt(name: str, /, **values: object) -> str:
    """Values are substituted once, and never read as a template themselves."""
    return template(name, _FOLDER).substitute(values)
