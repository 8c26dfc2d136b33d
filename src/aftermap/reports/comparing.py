"""What changed since an earlier run. A difference is given only where both runs measured the same thing."""

import math
from collections import Counter
from dataclasses import dataclass
from typing import Any

from aftermap.core.display import is_number
from aftermap.core.text import listing
from aftermap.plans.evidence import Evidence, Figure
from aftermap.reports.display import amount
from aftermap.reports.summary import Comparison, Difference, EarlierRun, Summary, ZoneChange, ZoneRow

# Shares of the ground: less than the first is a sliver, and more than the second can outweigh a real change.
_SLIVER, _TOO_MUCH = 0.002, 0.05
# Points of a zone's observed share.
_ZONE_SLACK = 1.0
_STOCK_ROLES = ("buildings", "roads", "facilities", "places", "shelters", "zones")
_PEOPLE = ("people_exposed", "people_unexposed", "people_unobserved")


@dataclass(frozen=True)
class Saved:
    summary: Summary
    # None where only the summary was kept.
    evidence: Evidence | None

    def files(self, role: str) -> set[str]:
        inputs = self.evidence.inputs if self.evidence else []
        return {file.sha256 for layer in inputs if layer.role == role for file in layer.files}

    def names(self, role: str) -> list[str]:
        return sorted(name for source in self.summary.sources if source.role == role for name in source.files)

    def number(self, name: str) -> float | None:
        figure = self.summary.figures.get(name)
        return figure.value if figure and is_number(figure.value) else None

    def assessed_km2(self) -> float | None:
        outputs = (step.output for step in (self.evidence.steps if self.evidence else []) if step.id == "area")
        return next(outputs, {}).get("total", {}).get("value")

    def lineage(self, step: str) -> set[str]:
        """The step, those it rests on, and as "@role" the layers that they read."""
        found: dict[str, set[str]] = {}
        roles = {layer.hash: layer.role for layer in self.evidence.inputs} if self.evidence else {}
        for record in self.evidence.steps if self.evidence else []:
            found[record.id] = {record.id} | {f"@{roles[x]}" for x in record.inputs.values() if x in roles}
            for reference in record.inputs:
                found[record.id] |= found.get(reference[1:].split(".")[0], set()) if reference[0] == "$" else set()
        return found.get(step, {step})


def compare(earlier: Saved, now: Saved, run: EarlierRun, *, elsewhere: bool = False) -> Comparison:
    """`elsewhere` says that the two runs are known to lie apart."""
    if declined := _unlike(earlier.summary, now.summary, elsewhere):
        return Comparison(earlier=run, declined=declined)
    cautions = _cautions(earlier, now)
    area, cover = _area(earlier, now, cautions), _cover(earlier, now, cautions)
    obstacles = _settings(earlier, now) | _population(earlier, now)

    def difference(then: Figure, figure: Figure, ground: str | None) -> Difference:
        behind = now.lineage(figure.evidence) | earlier.lineage(then.evidence)
        why = next((reason for key, reason in obstacles.items() if key in behind), ground)
        why = why or ("The unit differs." if then.unit != figure.unit else None)
        # Sums taken in another order differ in their last digits.
        change = 0 if math.isclose(figure.value, then.value, rel_tol=1e-9) else figure.value - then.value
        return Difference(earlier=then, now=figure, difference=None if why else change, withheld=why)

    figures = {
        name: difference(then, figure, area or (None if "unobserved" in name else cover))
        for name, then, figure in _shared(earlier.summary.figures, now.summary.figures)
    }
    pairs, unmatched = _matched(earlier, now)
    zones = [
        ZoneChange(
            name=zone.name,
            code=zone.code,
            figures={
                name: difference(then, figure, _zone_ground(name, old, zone, area, cover))
                for name, then, figure in _shared(old.figures, zone.figures)
            },
        )
        for old, zone in pairs
    ]
    if unmatched:
        cautions.append(f"Zones with no match by code in the other run are left out: {listing(unmatched, limit=8)}.")
    declined = None if figures else "The two runs have no figure in common."
    return Comparison(earlier=run, declined=declined, cautions=cautions, figures=figures, zones=zones)


def _shared(earlier: dict[str, Figure], now: dict[str, Figure]) -> list[tuple[str, Figure, Figure]]:
    both = ((name, earlier[name], figure) for name, figure in now.items() if name in earlier)
    return [(name, then, figure) for name, then, figure in both if is_number(then.value) and is_number(figure.value)]


def _unlike(earlier: Summary, now: Summary, elsewhere: bool) -> str | None:
    if earlier.hazard != now.hazard:
        return f"The earlier run assessed another hazard: {earlier.hazard}, not {now.hazard}."
    if earlier.synthetic != now.synthetic:
        return "One run is of a synthetic event, and the other is not."
    return "The two runs are of different places." if elsewhere else None


def _cautions(earlier: Saved, now: Saved) -> list[str]:
    then, summary, cautions = earlier.summary, now.summary, []
    if earlier.evidence is None:
        cautions.append("The earlier run has no evidence that matches its summary, so its settings are unchecked.")
    if then.as_of() and summary.as_of() and str(then.as_of()) > str(summary.as_of()):
        cautions.append(f"The earlier run shows a later date ({then.as_of()}), so the differences run backwards.")
    read = [sorted(x[1:] for x in run.lineage("hazard") if x[0] == "@" and x != "@area") for run in (earlier, now)]
    if all(read) and read[0] != read[1]:
        before, after = (listing(role.replace("_", " ") for role in roles) for roles in read)
        cautions.append(f"The hazard was mapped from other kinds of layer ({before}; now {after}).")
    if other := [x for x in _STOCK_ROLES if earlier.files(x) and now.files(x) and earlier.files(x) != now.files(x)]:
        cautions.append(f"The layers of {listing(other)} differ, so a difference may come from what they list.")
    return cautions


def _area(earlier: Saved, now: Saved, cautions: list[str]) -> str | None:
    """Why totals cannot be compared, if the assessed area differs."""
    if earlier.files("area") and earlier.files("area") == now.files("area"):
        return None
    before, after = earlier.assessed_km2(), now.assessed_km2()
    limited = bool(earlier.names("area") or now.names("area"))
    if before and after:
        if not math.isclose(before, after, rel_tol=_SLIVER):
            return f"The assessed area differs: {amount(before, 'km2')} then, {amount(after, 'km2')} now."
        if limited:
            cautions.append("The assessed areas are equal in size but come from different files.")
    elif limited and (earlier.evidence or earlier.names("area") != now.names("area")):
        return "The assessed area differs."
    else:
        cautions.append("It could not be checked that both runs cover the same ground.")
    return None


def _cover(earlier: Saved, now: Saved, cautions: list[str]) -> str | None:
    """Why totals cannot be compared, if other ground was observed."""
    before, after = (run.number("unobserved_area_km2") or 0 for run in (earlier, now))
    whole = now.assessed_km2() or max(before, after) + (now.number("affected_area_km2") or 0)
    moved = abs(after - before) / whole if whole else 0
    said = f"The ground not observed differs: {amount(before, 'km2')} then, {amount(after, 'km2')} now."
    if moved > _TOO_MUCH:
        return said
    if moved > _SLIVER:
        cautions.append(f"{said} Some of a difference may come from that.")
    elif earlier.evidence and earlier.files("not_observed") != now.files("not_observed"):
        cautions.append("The ground not observed comes from different files, and may lie elsewhere.")
    return None


def _settings(earlier: Saved, now: Saved) -> dict[str, str]:
    """Each step that ran with other settings, and which."""
    before = {step.id: step.arguments for step in earlier.evidence.steps} if earlier.evidence else {}
    found = {}
    for step in now.evidence.steps if now.evidence else []:
        then = before.get(step.id, {})
        if changed := [
            f"{name} ({then[name]} then, {value} now)"
            for name, value in step.arguments.items()
            if name in then and then[name] != value and not (_refers(value) or _refers(then[name]))
        ]:
            found[step.id] = f"The settings differ: {listing(changed)}."
    return found


def _refers(argument: Any) -> bool:
    if isinstance(argument, list | dict):
        return any(map(_refers, argument.values() if isinstance(argument, dict) else argument))
    return isinstance(argument, str) and argument.startswith(("$", "@"))


def _population(earlier: Saved, now: Saved) -> dict[str, str]:
    before, after = (sum(run.number(name) or 0 for name in _PEOPLE) for run in (earlier, now))
    # A copy of the same source under another name or format counts the same people.
    same = earlier.files("population") == now.files("population") or (before and math.isclose(before, after))
    if same or (earlier.evidence is None and not (before or after)):
        return {}
    then, given = (listing(run.names("population")) for run in (earlier, now))
    return {"@population": f"The population source differs: {then} then, {given} now."}


def _matched(earlier: Saved, now: Saved) -> tuple[list[tuple[ZoneRow, ZoneRow]], list[str]]:
    """Pairs of zones, and the names of the rest. Names stand in for codes only where the layer is the same file."""
    same_file = bool(now.files("zones")) and earlier.files("zones") == now.files("zones")

    def keyed(run: Saved) -> dict[object, ZoneRow]:
        zones = run.summary.named_zones()
        keys = [(zone.code, zone.name) if same_file else zone.code for zone in zones]
        counts = Counter(keys)
        return {key: zone for key, zone in zip(keys, zones, strict=True) if key is not None and counts[key] == 1}

    before = keyed(earlier)
    pairs = [(before[key], zone) for key, zone in keyed(now).items() if key in before]
    paired = {id(zone) for pair in pairs for zone in pair}
    rest = (zone.name for run in (now, earlier) for zone in run.summary.named_zones() if id(zone) not in paired)
    return pairs, list(dict.fromkeys(rest))


def _zone_ground(name: str, earlier: ZoneRow, now: ZoneRow, area: str | None, cover: str | None) -> str | None:
    """A zone seen whole in both runs can be compared whatever lies around it, though not in who is cut off."""
    before, after = (
        zone.figures["observed_pct"].value if "observed_pct" in zone.figures else None for zone in (earlier, now)
    )
    if before is None or after is None or "cut_off" in name or "connected" in name:
        return area or cover
    if min(before, after) >= 100 - _ZONE_SLACK or name == "observed_pct":
        return None
    if "unobserved" in name:
        return area
    if not (before and after):
        return "The zone was not observed in both runs."
    unlike = abs(after - before) > _TOO_MUCH * max(before, after)
    return area or ("The zone's observed ground differs." if unlike else None)
