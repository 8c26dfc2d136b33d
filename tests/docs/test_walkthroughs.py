"""The README and the tutorial, run as they are written. docs/development.md has the conventions."""

import re
import shlex
import shutil
import subprocess
import sys
from contextlib import redirect_stdout
from io import StringIO
from pathlib import Path

import httpx2
import pytest
from typer.testing import CliRunner

from aftermap.apps.cli.main import app
from tests.docs.test_manual import FENCED, ROOT, read

pytestmark = pytest.mark.slow


def serve(arguments):
    command = [sys.executable, "-m", "aftermap", *arguments, "--port", "0", "--home", "workbench-home"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            printed = server.stdout.readline()
            address = re.search(r"http://127\.0\.0\.1:\d+", printed)[0]
            with httpx2.Client(base_url=address, trust_env=False, timeout=120) as client:
                assert "Aftermap" in client.get("/").text
                assert client.get("/api/v1/state").status_code == 200
        finally:
            server.terminate()
    return printed


def run_line(line):
    program, *arguments = shlex.split(line, comments=True)
    if program == "make":
        assert re.search(rf"^make .*\b{arguments[0]}\b", read(ROOT / ".ci" / "run"), re.MULTILINE), line
        if arguments != ["demo"]:
            return ""
        # Later commands need what it makes.
        program, *arguments = re.search(r"-m (aftermap demo.*)", read(ROOT / "Makefile"))[1].split()
    assert program == "aftermap", line
    if "needs the network" in line:
        return ""
    if arguments[0] == "serve":
        return serve(arguments)
    result, status = CliRunner().invoke(app, arguments), re.search(r"# exits with (\d)", line)
    assert result.exit_code == (int(status[1]) if status else 0), f"{line}\n{result.output}"
    return result.stdout


def follow(page):
    """All that was printed."""
    printed = []
    for kind, block in FENCED.findall(read(page)):
        if kind == "sh":
            printed.append("".join(map(run_line, block.splitlines())))
        elif kind == "python":
            with redirect_stdout(StringIO()) as output:
                exec(block, {})
            printed.append(output.getvalue())
        elif kind == "toml":
            Path(block.splitlines()[0].removeprefix("# ")).write_text(block, encoding="utf-8")
        else:
            assert kind == "text"
            for line in block.splitlines():
                assert f" {' '.join(line.split())} " in f" {' '.join(printed[-1].split())} "
    return "".join(printed)


def test_the_readme(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert "Workbench at" in follow(ROOT / "README.md")
    assert (tmp_path / "out" / "report.html").is_file() and (tmp_path / "out" / "again" / "report.pdf").is_file()


def test_the_tutorial(data, tmp_path, monkeypatch):
    page = ROOT / "docs" / "tutorial.md"
    monkeypatch.chdir(tmp_path)
    Path("ahr").mkdir()
    for name in re.findall(r"^\| `([\w.]+)` \|", read(page), re.MULTILINE):
        shutil.copyfile(data / "ahr-flood-2021" / name, Path("ahr", name))
    printed = follow(page)
    quoted = re.findall(r"\*\*(\d[^*]*)\*\*", read(page))
    assert quoted and [figure for figure in quoted if f" {figure} " not in printed] == []
    assert "WorldPop, CC BY 4.0" in read(tmp_path / "out" / "ahr" / "report.html")
