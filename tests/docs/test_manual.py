"""The manual against the code, and against itself."""

import re
import shlex
from functools import cache
from pathlib import Path

from docs import generate

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
FENCED = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


def read(page):
    return page.read_text(encoding="utf-8")


@cache
def anchors(page):
    """As GitHub names them."""
    headings = re.findall(r"^#+ (.+)$", FENCED.sub("", read(page)), re.MULTILINE)
    names = [re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings]
    return {f"{name}-{seen}" if (seen := names[:at].count(name)) else name for at, name in enumerate(names)}


def links(page):
    for target in re.findall(r"\]\(([^)\s]+)\)", re.sub(r"`[^`\n]*`", "", FENCED.sub("", read(page)))):
        if "://" not in target:
            path, _, anchor = target.partition("#")
            yield (page.parent / path).resolve() if path else page, anchor


def test_every_link_and_anchor_resolves():
    broken = [
        f"{page.name}: {path.name}#{anchor}"
        for page in PAGES
        for path, anchor in links(page)
        if not path.exists() or (anchor and anchor not in anchors(path))
    ]
    assert broken == []


def test_the_readme_leads_to_every_page():
    assert set(PAGES[1:]) <= {path for path, _ in links(PAGES[0])}


def test_the_generated_pages_are_current():
    stale = [page.name for page, text in generate.pages().items() if read(page) != text]
    assert stale == [], "run: python docs/generate.py"


def test_the_reference_describes_every_command():
    described = read(ROOT / "docs" / "reference.md").partition("## Every flag")[0]
    assert [name for name, _ in generate.commands() if not re.search(rf"`{name}[ `]", described)] == []


def test_every_example_uses_a_real_command_and_its_flags():
    flags = {name: {x for each in command.params for x in each.opts} for name, command in generate.commands()}
    lines = [line for page in PAGES for line in re.findall(r"^ *aftermap (\w.*?)\\?$", read(page), re.MULTILINE)]
    assert len(lines) > 50
    for line in lines:
        name = next((name for name in flags if f"{line} ".startswith(f"{name} ")), None)
        assert name, line
        assert {word for word in shlex.split(line, comments=True) if re.match(r"--?[a-z]", word)} <= flags[name], line


def test_the_architecture_names_code_that_exists():
    source, text = ROOT / "src" / "aftermap", read(ROOT / "docs" / "architecture.md")
    folders = {path.parent.name for path in source.glob("*/__init__.py")}
    assert sorted(re.findall(r"^\| `(\w+)` \|", text, re.MULTILINE)) == sorted(folders)
    for row in text.splitlines():
        if files := re.findall(r"`(\w+/[\w/]+\.(?:py|toml))`", row):
            code = "".join(read(source / file) for file in files)
            assert [name for name in re.findall(r"`(\w+)`", row) if name not in code] == []


def test_the_architectures_tool_works():
    (example,) = (code for kind, code in FENCED.findall(read(ROOT / "docs" / "architecture.md")) if kind == "python")
    exec(example, scope := {})
    footprint = type("Footprint", (), {"legend": ("low", "high")})
    assert scope["class_count"].function(footprint).value == 2
