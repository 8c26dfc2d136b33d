"""Whether a call's arguments were acceptable, for the counters ArgN and ArgV."""

import re

from aftermap.benchmarks.geodisaster.checks import argument_errors
from aftermap.benchmarks.geodisaster.scoring.traces import TracedCall
from aftermap.benchmarks.geodisaster.signatures import SIGNATURES

_NOT_THE_AGENTS_FAULT = ("session_error", "transport_error", "configuration_error", "worker_error")
# Of a tool's refusal: the first that matches says whether the values were acceptable.
_REJECTIONS = (
    ("timed out|read timeout|incorrect padding", True),
    ("missing layers|could not be opened", False),
    ("no crs|cannot load raster", True),
    ("requires|missing", False),
    ("", True),
)


def has_right_names(call: TracedCall) -> bool:
    """As published, an unknown tool passes."""
    if call.tool not in SIGNATURES:
        return True
    schema = SIGNATURES[call.tool].input_schema
    return set(schema["required"]) <= set(call.args) <= set(schema["properties"])


def has_right_values(call: TracedCall) -> bool:
    if call.tool in SIGNATURES and argument_errors(call.args, SIGNATURES[call.tool].input_schema):
        return False
    if call.category == "worker_rejection":
        return next(acceptable for pattern, acceptable in _REJECTIONS if re.search(pattern, call.text.lower()))
    return call.ok or call.category in _NOT_THE_AGENTS_FAULT
