"""The flags that the benchmark commands share."""

from pathlib import Path
from typing import Annotated, TypeAlias

import typer

Data: TypeAlias = Annotated[
    Path, typer.Option("--data", "--data-dir", metavar="ROOT", envvar="DORA_DATA", help="The release's folder.")
]
GeoData: TypeAlias = Annotated[
    Path | None, typer.Option("--data", metavar="ROOT", envvar="GEODISASTER_DATASET_ROOT", help="The release's folder.")
]
