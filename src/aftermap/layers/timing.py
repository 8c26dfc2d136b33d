"""Which of a role's layers serve a date."""

from aftermap.layers.layer import Layer
from aftermap.layers.vocabulary import MOMENT_ROLES, NORMAL_ROLES


def at_date(layers: list[Layer], role: str, date: str | None) -> list[Layer]:
    moment = role in MOMENT_ROLES
    if exact := [layer for layer in layers if date and layer.date == date]:
        return exact
    if date in (None, "after"):
        later = [layer for layer in layers if layer.date != "before"]
        # The area of an earlier Copernicus EMS issue says nothing about what a later one mapped.
        return later if later or moment else [x for x in layers if not (role == "area" and x.issue)]
    undated = [layer for layer in layers if layer.date is None]
    if role in NORMAL_ROLES:
        return [layer for layer in layers if layer.date == f"--{date[5:7]}"] or undated
    dates = sorted({layer.date for layer in layers if layer.date and layer.date[0].isdigit()})

    def of(chosen: str, why: str) -> list[Layer]:
        return [x.noting(assumptions=[f"{x.title}, of {chosen}, {why}."]) for x in layers if x.date == chosen]

    if date == "before":
        if len(dates) > 1:
            return of(dates[0], "is taken as the state before, being the earliest")
    elif within := [layer for layer in layers if layer.date and layer.date.startswith(date)]:
        return within
    elif around := [each for each in dates if date.startswith(each)]:
        return of(around[-1], f"serves for {date}")
    elif not moment and (earlier := [each for each in dates if each < date]):
        return of(earlier[-1], f"serves for {date}, being the latest by then")
    if moment:
        return []
    if not undated and len(dates) == 1 and role != "area":
        return of(dates[0], f"serves for {date}, being the only one")
    return undated


def latest(layers: list[Layer], *, keep_undated: bool) -> list[Layer]:
    """The last of the layers, where their dates can be put in order."""
    dates = {layer.date for layer in layers if layer.date}
    unordered = ("after" in dates and len(dates) > 1) or (not keep_undated and any(not x.date for x in layers))
    if unordered or not dates or max(dates).startswith("--"):
        return layers
    # A year is neither before nor after one of its days.
    return [layer for layer in layers if layer.date is None or max(dates).startswith(layer.date)]
