"""What tells one build of Aftermap from another."""

import hashlib
from functools import cache
from pathlib import Path


@cache
def source_hash() -> str:
    digest = hashlib.sha256()
    for path in sorted(Path(__file__).parents[1].rglob("*.py")):
        digest.update(path.read_bytes())
    return digest.hexdigest()
