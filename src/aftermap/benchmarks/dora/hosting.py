"""The `dora` toolset outside a run, with the published default folders."""

import os
from functools import cache, partial
from pathlib import Path

from aftermap.benchmarks.dialect import Signature
from aftermap.benchmarks.dialects import Hosting, Served
from aftermap.benchmarks.dora.tools.space import Space
from aftermap.benchmarks.dora.toolset import DoraDialect, dora_tools
from aftermap.core.errors import InputError
from aftermap.llm.opening import open_model

_TEMP_DIR = Path("out/tmp")


def signatures() -> list[Signature]:
    return [tool.signature for tool in dora_tools().values()]


def serve(hosting: Hosting) -> Served:
    root = (hosting.data or Path(os.environ.get("DORA_DATA") or "data")).expanduser().absolute()
    readable = tuple(path.expanduser().absolute() for path in hosting.paths) or (root / "images",)
    for path in readable:
        if not path.exists():
            remedy = "" if hosting.paths else " Give the paths to read, or the release's folder with --data."
            raise InputError(f"{path}: there is no such file or folder.{remedy}")
    summarizer = cache(partial(open_model, hosting.model)) if hosting.model else None
    if summarizer:
        # A wrong name or a missing key is told at the start.
        summarizer()
    folder = (hosting.folder or _TEMP_DIR).expanduser().resolve()
    space = Space(folder, readable, checkpoints=root / "checkpoints", summarizer=summarizer)
    return Served(DoraDialect(space), readable, folder)
