"""Putting results in a store, where nothing can be renamed: evidence is removed first and uploaded last."""

from collections.abc import Mapping
from itertools import count
from pathlib import Path

from aftermap.api.context import announce
from aftermap.api.earlier_results import Earlier
from aftermap.api.storage.mirror import Mirror
from aftermap.core.addresses import Address
from aftermap.layers.saved_runs import ANSWER_FILE, EVIDENCE_FILE, SET_ASIDE_FOLDER, SUMMARY_FILE

# What a reader takes as the sign of a finished run, in the order of their upload.
_CONCLUDING = (ANSWER_FILE, SUMMARY_FILE, EVIDENCE_FILE)


def publish(mirror: Mirror, folder: Path, files: Mapping[str, Path], earlier: Earlier) -> None:
    """`files` are by their names in `folder`, the mirror of a prefix."""
    prefix = mirror.address_of(folder)
    assert prefix is not None
    store = mirror.store(prefix)
    announce(f"Uploading to {prefix}")
    if earlier.set_aside:
        places = (prefix.below(f"{SET_ASIDE_FOLDER}/{number}") for number in count(1))
        aside = next(x for x in places if not any(store.listing(Address(x.bucket, f"{x.key}/"))))
        for name in earlier.set_aside:
            store.upload(folder / name, aside.below(name))
    for name in sorted({EVIDENCE_FILE, *earlier.replaced, *earlier.set_aside}, key=_turn, reverse=True):
        store.delete(prefix.below(name))
        (folder / name).unlink(missing_ok=True)
    for name in sorted(files, key=_turn):
        store.upload(files[name], prefix.below(name))


def _turn(name: str) -> int:
    return _CONCLUDING.index(name) if name in _CONCLUDING else -1
