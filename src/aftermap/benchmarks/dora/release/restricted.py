"""The images that a release lists but may not ship. They are made from the user's copies of their sources."""

import tempfile
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from aftermap.benchmarks.origins import Origin, local
from aftermap.core.errors import InputError
from aftermap.core.files import atomic_path

_RESCUENET_SIZE = (896, 672)
_PINNED = "opencv-python-headless==4.13.0.92 pillow==12.2.0"


@dataclass(frozen=True)
class Restricted:
    flag: str
    # What the user has to get.
    source: str
    # How the path of a listed file's original ends.
    original: Callable[[PurePosixPath], str]
    make: Callable[[Origin, str, Path], None]
    # Why a file that was made may still differ from the manifest.
    doubt: str


def _shrink(origin: Origin, name: str, target: Path) -> None:
    """Pillow's bicubic filter and JPEG encoder give other pixels, so only OpenCV can meet the manifest's hash."""
    import numpy as np
    from PIL import Image

    try:
        import cv2
    except ImportError:
        raise InputError(f"--rescuenet needs OpenCV. The release's hashes need: pip install {_PINNED}") from None
    with tempfile.TemporaryDirectory() as folder:
        origin.fetch(name, original := Path(folder, "original.jpg"))
        packed = np.fromfile(original, np.uint8)
    pixels = cv2.imdecode(packed, cv2.IMREAD_COLOR) if packed.size else None
    if pixels is None:
        raise InputError(f"{origin.label}: {name} is not a readable image.")
    _, jpeg = cv2.imencode(".jpg", cv2.resize(pixels, _RESCUENET_SIZE, interpolation=cv2.INTER_CUBIC))
    with atomic_path(target) as partial:
        Image.fromarray(np.asarray(cv2.imdecode(jpeg, cv2.IMREAD_COLOR))[..., ::-1]).save(partial, "PNG")


# By the manifest's `license`.
RESTRICTED = {
    "restricted:gvlm": Restricted(
        "--gvlm",
        "GVLM_CD.7z from github.com/zxk688/GVLM, unpacked",
        lambda listed: "/".join(listed.parts[-2:]),
        lambda origin, name, target: origin.fetch(name, target),
        "Is it from the same version of GVLM?",
    ),
    "restricted:rescuenet": Restricted(
        "--rescuenet",
        "RescueNet's training zip from doi.org/10.6084/m9.figshare.c.6647354.v1, packed or unpacked",
        lambda listed: f"train-org-img/{listed.stem}.jpg",
        _shrink,
        f"Its bytes depend on the libraries: the release used {_PINNED}.",
    ),
}


def is_restricted(licence: str) -> bool:
    return licence.startswith("restricted:")


def restore(kind: Restricted, names: Iterable[str], source: Path, root: Path) -> list[str]:
    """Makes the listed files from a folder or zip archive. Returns the originals that it does not hold."""
    lacking = []
    with local(source) as origin:
        for name in names:
            ending = kind.original(PurePosixPath(name))
            # The user may have named the innermost folder.
            found = [each for each in origin.names if f"/{source.absolute().name}/{each}".endswith(f"/{ending}")]
            if found:
                kind.make(origin, min(found, key=len), root / name)
            else:
                lacking.append(ending)
    return lacking
