"""Large jobs beside the usual script and an expert's: python speed/at_scale.py [--scale S] [--only JOB] [--keep DIR]

Prints Markdown tables. The status is 1 if results disagree; a missed target is only reported. See docs/speed.md.
"""

import argparse
import sys
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import psutil

if not __package__:
    sys.path.insert(0, str(Path(__file__).parents[1]))

from speed.measuring import Measured, measure

_HERE = Path(__file__).parent
_FIGURES_ONLY = "import sys, json, aftermap; print(json.dumps(aftermap.assess(sys.argv[1]).to_dict()))"
_QUESTIONS = {
    "city": ("How many people are cut off?", "Which zone has the most flooded buildings?"),
    "radar": ("How large is the flooded area?",),
}
# Per cent of Aftermap's total: the most that a total may differ, and that the zones' differences may add up to.
_TOLERANCES = {
    "affected_area_km2": (0.2, 0.5),
    # Averaging the mask onto cells of 90 m is itself over 1 % out on a small event.
    "people_exposed": (2, 3),
    "buildings_exposed": (0.1, 1),
    "road_km_exposed": (1, 2),
    "people_cut_off": (10, 15),
}
_RADAR_TOLERANCE, _EXACT = 3, 1e-6
# Whole bands and the filter's copies of them, at scale 1.
_USUAL_RADAR_BYTES = 14e9
_FLAT = 1.5


@dataclass
class Bench:
    scale: float
    events: Path
    scratch: Path
    runs: dict[str, Measured] = field(default_factory=dict)
    # Rows of the tables of targets and of agreement. The last cell says whether it holds.
    targets: list[tuple[str, str, str, bool]] = field(default_factory=list)
    checks: list[tuple[str, str, str, str, bool]] = field(default_factory=list)

    def event(self, kind: str, share: float = 1) -> Path:
        """Generated if need be, and read once, so that no contender waits for the disk."""
        folder = self.events / f"{kind}-{self.scale * share:g}"
        if not folder.exists():
            print(f"Generating {folder}", file=sys.stderr)
            measure([_HERE / "large_events.py", kind, "--scale", self.scale * share, "-o", folder])
        for path in folder.iterdir():
            with path.open("rb") as file:
                while file.read(1 << 24):
                    pass
        return folder

    def run(self, name: str, *arguments: object, cache: str | None = None, cores: int = 2) -> Measured:
        """Once for each name. Aftermap's cache is empty, unless `cache` names the run that filled it."""
        if name not in self.runs:
            settings = {"AFTERMAP_CACHE": str(self.scratch / f"cache {cache or name}"), "AFTERMAP_WORKERS": str(cores)}
            run = measure(arguments, settings, cores)
            self.runs[name] = run = replace(run, **run.document.get("timed", {}))
            print(f"{name}: {run.wall:.2f} s, {run.cpu:.2f} s of CPU, {run.megabytes:.0f} MB", file=sys.stderr)
        return self.runs[name]

    def assess(self, kind: str, *, share: float = 1, cores: int = 2) -> Measured:
        name = f"{kind}: `assess`" + ", a tenth of the input" * (share < 1) + ", one core" * (cores == 1)
        command = "-m", "aftermap", "assess", self.event(kind, share), "-o", self.scratch / name, "--json"
        return self.run(name, *command, cores=cores)

    def script(self, name: str, file: str, *arguments: object) -> Measured:
        return self.run(name, _HERE / "contenders" / f"{file}.py", *arguments)

    def at_most(self, subject: str, value: float, limit: float, unit: str = "times") -> None:
        self.targets.append((subject, f"{_short(value)} {unit}", f"at most {limit:,g}", value <= limit))

    def at_least(self, subject: str, value: float, limit: float) -> None:
        self.targets.append((subject, f"{_short(value)} times", f"at least {limit:,g}", value >= limit))

    def agree(self, subject: str, ours: Measured, theirs: Measured, tolerance: float | None = None) -> None:
        """Each figure that `theirs` has. Without a `tolerance`, by the figure's own."""
        (totals, zones), (other_totals, other_zones) = _figures(ours.document), _figures(theirs.document)
        compared = []
        for figure, other in other_totals.items():
            limits = _TOLERANCES[figure] if tolerance is None else (tolerance, tolerance)
            by_zone = sum(abs(zones[figure].get(code, 0) - x) for code, x in other_zones.get(figure, {}).items())
            gaps = [100 * gap / (abs(totals[figure]) or 1) for gap in (abs(other - totals[figure]), by_zone)]
            cells = [f"{gap:.2f} % (limit {limit:g})" for gap, limit in zip(gaps, limits, strict=True)]
            held = gaps[0] <= limits[0] and gaps[1] <= limits[1]
            compared.append((subject, f"`{figure}`", cells[0], cells[1] if figure in other_zones else "", held))
        if tolerance == _EXACT and compared and all(row[-1] for row in compared):
            compared = [(subject, f"all {len(compared)}", "the same", "the same" * bool(other_zones), True)]
        self.checks += compared


def _figures(document: Any) -> tuple[dict[str, float], dict[str, dict[str, float]]]:
    """Totals, and each figure by zone, from a script's document or from Aftermap's summary."""
    if "totals" in document:
        return document["totals"], document.get("by_zone", {})
    by_zone: dict[str, dict[str, float]] = {}
    for zone in document["zones"]:
        for name, figure in zone["figures"].items():
            by_zone.setdefault(name, {})[zone["code"] or zone["name"]] = figure["value"]
    return {name: figure["value"] for name, figure in document["figures"].items()}, by_zone


def _short(value: float) -> str:
    return f"{value:,.{0 if value >= 100 else 1 if value >= 10 else 2}f}"


def radar(bench: Bench) -> None:
    folder = bench.event("radar")
    decoding, ours = bench.script("radar: decoding on one thread", "radar", "decode", folder), bench.assess("radar")
    bench.at_most("Radar `assess` over decoding, wall time", ours.wall / decoding.wall, 3)
    bench.at_most("Radar `assess`, memory", ours.megabytes, 1500, "MB")
    for method in ("usual", "expert"):
        if method == "usual" and psutil.virtual_memory().available < _USUAL_RADAR_BYTES * bench.scale:
            print("The usual radar script is left out: it needs more memory than is free.", file=sys.stderr)
            continue
        name = f"radar: {method} script"
        bench.agree(name, ours, bench.script(name, "radar", method, folder), _RADAR_TOLERANCE)


def city(bench: Bench) -> None:
    folder, ours = bench.event("city"), bench.assess("city")
    bare = bench.run("city: `assess` without the report", "-c", _FIGURES_ONLY, folder)
    usual, expert = (bench.script(f"city: {x} script", f"city_{x}", folder) for x in ("usual", "expert"))
    bench.at_least("The usual script over city `assess`, wall time", usual.wall / ours.wall, 10)
    bench.at_most("City `assess` without the report over the expert's, wall time", bare.wall / expert.wall, 1)
    bench.at_most("City `assess`, memory", ours.megabytes, 2000, "MB")
    bench.agree("city: usual script", ours, usual)
    bench.agree("city: expert script", ours, expert)
    bench.agree("city: without the report", ours, bare, _EXACT)


def shelters(bench: Bench) -> None:
    files = bench.event("city"), bench.scratch / "edges.npz"
    measure([_HERE / "contenders" / "shelters.py", "prepare", *files])
    names = {"aftermap": "shelters: Aftermap", "usual": "shelters: networkx", "expert": "shelters: scipy"}
    ours, usual, expert = (bench.script(name, "shelters", method, *files) for method, name in names.items())
    bench.at_least("networkx over Aftermap, to the nearest shelter, wall time", usual.wall / ours.wall, 30)
    bench.agree(names["usual"], ours, usual, _EXACT)
    bench.agree(names["expert"], ours, expert, _EXACT)


def second(bench: Bench) -> None:
    for kind, questions in _QUESTIONS.items():
        bench.assess(kind)
        for question in questions:
            command = "-m", "aftermap", "ask", question, bench.event(kind), "--json"
            asked = bench.run(f'{kind}: "{question}"', *command, cache=f"{kind}: `assess`")
            bench.at_most(f'After {kind} `assess`, "{question}"', asked.wall, 2, "s")


def growth(bench: Bench) -> None:
    for kind in ("radar", "city"):
        small, large = bench.assess(kind, share=0.1), bench.assess(kind)
        bench.at_most(f"Ten times the {kind} input, wall time", large.wall / small.wall, 12)
        if kind == "radar":
            bench.at_most("Ten times the radar input, memory", large.megabytes / small.megabytes, _FLAT)


def cores(bench: Bench) -> None:
    for kind in ("radar", "city"):
        one, two = bench.assess(kind, cores=1), bench.assess(kind)
        bench.at_least(f"One core over two, {kind} `assess`, wall time", one.wall / two.wall, 1.7)
        bench.agree(f"{kind}: one core", two, one, _EXACT)


JOBS: dict[str, Callable[[Bench], None]] = {x.__name__: x for x in (radar, city, shelters, second, growth, cores)}


def tables(bench: Bench) -> Iterator[str]:
    def table(header: str, rows: list[Any]) -> str:
        lines = [header.split(", "), ["---"] * len(header.split(", "))]
        lines += [[("**no**", "yes")[x] if isinstance(x, bool) else x for x in row] for row in rows]
        return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)

    runs = sorted(bench.runs.items(), key=lambda entry: entry[0].partition(":")[0])
    spent = [(name, f"{_short(x.wall)} s", f"{_short(x.cpu)} s", f"{x.megabytes:,.0f} MB") for name, x in runs]
    yield table("Run, Wall time, CPU time, Peak memory", spent)
    yield table("Comparison, Measured, Target, Met", bench.targets)
    if bench.checks:
        yield table("Against Aftermap, Figure, Difference in total, Sum of differences by zone, Agrees", bench.checks)


def main(arguments: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scale", type=float, default=1, help="the share of pixels and features")
    parser.add_argument("--only", choices=JOBS, action="append", metavar="JOB", help=f"{', '.join(JOBS)}; repeatable")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="keep the generated events here, and use them again")
    options = parser.parse_args(arguments)
    with tempfile.TemporaryDirectory(prefix="aftermap-speed-") as scratch:
        bench = Bench(options.scale, options.keep or Path(scratch), Path(scratch))
        for job in dict.fromkeys(options.only or JOBS):
            JOBS[job](bench)
    print(f"Scale {options.scale:g}. The targets are those of scale 1.", *tables(bench), sep="\n\n")
    return int(not all(row[-1] for row in bench.checks))


if __name__ == "__main__":
    sys.exit(main())
