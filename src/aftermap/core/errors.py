"""The errors a user is meant to read."""

from collections.abc import Sequence


class AftermapError(Exception):
    """Work could not be finished. The message says why."""


class InputError(AftermapError):
    """A file, flag or argument cannot be used. The message names it, the cause and the remedy."""


class NotApplicableError(InputError):
    """The layers are sound but hold nothing for this step. An optional step is skipped with this reason."""


class PlanError(InputError):
    """A plan has mistakes. Each problem names its step and says how to mend it."""

    def __init__(self, problems: Sequence[str]) -> None:
        super().__init__(tuple(problems))
        self.problems = tuple(problems)

    def __str__(self) -> str:
        return "The plan cannot run:\n" + "\n".join(f"  - {problem}" for problem in self.problems)
