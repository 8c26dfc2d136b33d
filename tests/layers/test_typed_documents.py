"""Event files, plans and labels as people type and save them: the clean file's result, or the cause and the line."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from aftermap.core.errors import InputError
from aftermap.layers.stated import read_event_file
from aftermap.perception.grading.labels import read_labels
from aftermap.workflows.loader import load_plan
from tests.layers.reading_helpers import written
from tests.village import FLOOD, plan

EVENT = """name = "Süd"
[[layers]]
path = "maps/flood.tif"
role = "flood_depth"
scale = 0.5
date = 2021-07-15
columns = { name = "N" }
"""
TOML_PLAN = """format = 1
[[steps]]
id = "flood"
tool = "flood_extent"
args = { depth = "@flood_depth" }
[answer]
result = "$flood"
"""
JSON_PLAN = json.dumps(plan(FLOOD), indent=1)
LABELS = "uid,grade\n007,no-damage\nNA,destroyed\n"
READERS = {
    "event.toml": (EVENT, read_event_file),
    "plan.toml": (TOML_PLAN, load_plan),
    "plan.json": (JSON_PLAN, load_plan),
    "labels.csv": (LABELS, read_labels),
}


@pytest.fixture
def read(tmp_path):
    written(tmp_path / "maps" / "flood.tif", "")
    return lambda name, text, encoding="utf-8": READERS[name][1](written(tmp_path / name, text, encoding))


@pytest.mark.parametrize("name", READERS)
def test_encodings_and_line_ends(read, name):
    clean = read(name, text := READERS[name][0])
    for encoding in ("utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"):
        for end in ("\r\n", "\r", " \t\n\n"):
            assert read(name, text.replace("\n", end), encoding) == clean


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("event.toml", "maps/flood", "maps\\flood"),
        ("event.toml", "maps/flood", ".\\\\maps\\\\flood"),
        ("event.toml", '"maps/flood.tif"', "' maps\\flood.tif '"),
        ("event.toml", 'role = "flood_depth"', ' Role="Flood Depth"'),
        ("event.toml", "[[layers]]", "[[ Layers ]]"),
        ("event.toml", "{ name", "{ NAME"),
        ("labels.csv", ",", " ; "),
        ("labels.csv", "uid,grade", "Labels of Monday\n UID ,Grade"),
        ("labels.csv", "no-damage", "No Damage"),
    ],
)
def test_spellings_that_mean_the_same(read, name, old, new):
    text = READERS[name][0]
    assert read(name, text.replace(old, new)) == read(name, text)


@pytest.mark.parametrize(
    ("name", "old", "new", "cause"),
    [
        ("event.toml", '"flood_depth"', "“flood_depth”", "Line 4 .*curly quotes"),
        ("event.toml", '"flood_depth"', '"flood_depth”', "Line 4 .*curly quotes"),
        ("event.toml", '"flood_depth"', "flood_depth", "Line 4 .*straight quotes"),
        ("event.toml", "role = ", "role:", "Line 4 .*equals sign"),
        ("event.toml", "role = ", "role\u00a0= ", "Line 4 .*no-break"),
        ("event.toml", "0.5", "0,5", "Line 5 .*decimal point"),
        ("event.toml", "0.5", "0.5;", "Line 5 .*semicolon"),
        ("event.toml", "2021-07-15", "15.07.2021", "Line 6 .*2021-07-15"),
        ("event.toml", "maps/flood", "C:\\Users\\flood", "Line 3 .*Windows path"),
        ("event.toml", "maps/", "C:/maps/", "line 2, .*Windows drive"),
        ("event.toml", "flood.tif", "flood", "line 2, .*Did you mean 'flood.tif'"),
        ("event.toml", "scale", "ROLE", "line 2, .*'role' is given twice"),
        ("plan.toml", '"flood_extent"', "‘flood_extent’", "Line 4 .*curly quotes"),
        ("plan.toml", "args =", "optional = True\nargs =", "Line 5 .*lower case"),
        ("plan.toml", "tool =", "Tool =", "steps.0.Tool: unknown field; write it in lower case"),
        ("plan.json", '"flood_extent"', "“flood_extent”", "Line 6 .*curly quotes"),
        ("plan.json", '"flood_extent"', "'flood_extent'", "Line 6 .*double quotes"),
        ("plan.json", '"@flood_depth"', '"@flood_depth",', "comma after the last item, in line 8"),
        ("plan.json", '"format": 1,', '"format": 1, // new', "Line 2 .*no comments"),
        ("labels.csv", "007", "", "line 2 has a grade, but no uid"),
        ("labels.csv", "destroyed", "gone", "line 3 has the grade 'gone'"),
    ],
)
def test_a_slip_is_named_with_its_line(read, name, old, new, cause):
    with pytest.raises(InputError, match=f"{name}.*{cause}"):
        read(name, READERS[name][0].replace(old, new))


_PIECES = [*"\"'“\\[]{}=:,;#.\n\0 aA1-", "", "nan", "true", "[]", "{}", "9" * 400, "\\u0000", "\\ud800", "include"]
_EDITS = st.lists(st.tuples(st.integers(0, 200), st.integers(0, 12), st.sampled_from(_PIECES)), min_size=1, max_size=3)


@pytest.mark.slow
@settings(max_examples=150)
@given(name=st.sampled_from(list(READERS)), edits=_EDITS)
def test_a_mangled_file_is_read_or_gets_a_clear_error(read, name, edits):
    text = READERS[name][0]
    for at, length, piece in edits:
        at %= len(text) + 1
        text = text[:at] + piece + text[at + length :]
    try:
        assert read(name, text) is not None
    except InputError as error:
        assert name in str(error)
