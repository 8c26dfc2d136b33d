"""Assessing a few small layers through the public interface."""

import aftermap


def assess(*, settings=None, **layers):
    return aftermap.assess(layers=layers, settings=settings)


def values(result):
    return {name: figure.value for name, figure in result.figures.items()}


def by_zone(result, figure):
    return {zone["name"]: zone["figures"][figure]["value"] for zone in result.zones if figure in zone["figures"]}


def by_band(result, step):
    return result.table(f"{step}.by_band").set_index("band")["exposed"].to_dict()


def warnings_about(result, text):
    return [warning for warning in result.warnings if text in warning]
