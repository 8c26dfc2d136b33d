"""Aftermap answers questions about a disaster from imagery and maps.

The names in `__all__` are the whole public interface. Every subpackage is private and may change in any release.
"""

import importlib
from typing import TYPE_CHECKING, Any

from aftermap.core.errors import AftermapError, InputError, PlanError
from aftermap.core.version import __version__

if TYPE_CHECKING:
    from aftermap.api.asking import ask
    from aftermap.api.assessing import assess
    from aftermap.api.loading import load
    from aftermap.api.running import run
    from aftermap.api.verifying import verify

__all__ = ["AftermapError", "InputError", "PlanError", "__version__", "ask", "assess", "load", "run", "verify"]

# Imported on first use, so that the command line starts at once.
_MODULES = {"ask": "asking", "assess": "assessing", "load": "loading", "run": "running", "verify": "verifying"}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'aftermap' has no attribute '{name}'")
    return getattr(importlib.import_module(f"aftermap.api.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return list(__all__)
