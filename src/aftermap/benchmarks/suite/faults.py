"""A toolset in which one tool fails for a while."""

from dataclasses import replace
from functools import wraps
from itertools import count
from typing import Any

from aftermap.benchmarks.suite.tasks import Fault
from aftermap.core.errors import AftermapError
from aftermap.plans.tool import Toolset


def with_fault(toolset: Toolset, fault: Fault | None) -> Toolset:
    """For one episode: the count of calls is kept in it."""
    if fault is None or fault.tool not in toolset.tools:
        return toolset
    sound, calls = toolset.tools[fault.tool], count()

    @wraps(sound.function)
    def flaky(**arguments: Any) -> Any:
        if next(calls) < fault.times:
            raise AftermapError("The tool was interrupted. Call it again.")
        return sound.function(**arguments)

    # Impure, or the cache would answer for it.
    return replace(toolset, tools={**toolset.tools, sound.name: replace(sound, function=flaky, pure=False)})
