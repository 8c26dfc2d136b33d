"""What Aftermap writes into its own rasters, so that they read back as they were made."""

import json
from collections.abc import Mapping

from aftermap.layers.reading.notes import Notes

LEGEND_TAG, CAVEAT_TAG = "AFTERMAP_LEGEND", "AFTERMAP_CAVEAT"
_LONGEST_CAVEAT = 600


def tagged_legend(tags: Mapping[str, str]) -> dict[int, str]:
    """Empty for a file without one."""
    try:
        return {int(value): str(name) for value, name in json.loads(tags[LEGEND_TAG]).items()}
    except (KeyError, ValueError, AttributeError):
        return {}


def heed_caveat(tags: Mapping[str, str], notes: Notes) -> None:
    if caveat := tags.get(CAVEAT_TAG):
        notes.warn(f'was made with this caveat: "{caveat[:_LONGEST_CAVEAT]}"')
