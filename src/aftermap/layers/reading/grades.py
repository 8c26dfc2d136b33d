"""The damage grade of features, on one of the known scales."""

import pandas as pd

from aftermap.core.text import listing
from aftermap.layers.reading.draft import Draft, each
from aftermap.layers.reading.names import key
from aftermap.layers.vocabulary import EMS_GRADES, XBD_GRADES

# The values of `grade_source`, which `map damage` writes.
FROM_MODEL, FROM_LABEL, NOT_GRADED, NOT_SEEN = "model estimate", "label", "not graded", "not observed"
_COLUMNS = ("damagegra", "damagegrade", "grade", "grading", "damage", "damageclass", "damagelevel", "subtype")
_UNGRADED = ("", "notanalysed", "notanalyzed", "notapplicable", "unknown", "unclassified", "null", "na")
_UNDAMAGED = ("none", "no", "intact", "undamaged", "notdamaged", "nodamage", "novisibledamage")
# Plain words for the four grades of each scale.
_WORDS: dict[tuple[str, ...], tuple[tuple[str, ...], ...]] = {
    EMS_GRADES: (_UNDAMAGED, ("possible", "possibly"), (), ()),
    XBD_GRADES: (_UNDAMAGED, ("minor", "minordamaged"), ("major", "majordamaged"), ()),
}
# With more values than this unknown, counts of the known ones would mislead.
_MOST_UNKNOWN = 0.2


def grades(draft: Draft) -> pd.Series | None:
    """On the scale that most values belong to."""
    stated = draft.column("grade")
    if not stated and (sources := estimate_sources(draft)) is not None:
        # The other columns are the footprints' own, and must not stand in for an empty grade.
        _warn_of_estimates(draft, sources)
        if not (stated := draft.by_key.get("grade")):
            return None
    for column in [stated] if stated else [draft.by_key[name] for name in _COLUMNS if name in draft.by_key]:
        texts = draft.text(column)
        keys = each(texts.str.removesuffix(".0"), key)
        about_damage = bool(stated) or key(column).startswith("damage")
        given = ~keys.isin(_UNGRADED)
        scale = max(_WORDS, key=lambda x: (keys.isin(list(_spellings(x))).sum(), _exact(keys, x), texts.isin(x).sum()))
        graded = keys.map(_spellings(scale))
        if about_damage and (codes := set(keys[given])) <= set("01234") and ({"0", "3"} <= codes) != ("4" in codes):
            first = 1 if "4" in codes else 0
            scale, graded = XBD_GRADES, keys.map({str(first + n): grade for n, grade in enumerate(XBD_GRADES)})
            draft.notes.warn(f"the numbers {first} to {first + 3} in '{column}' are taken as {listing(scale)}.")
        elif not (about_damage or _exact(keys, scale)):
            continue
        elif (plain := graded.notna() & ~keys.isin(list(map(key, scale)))).any():
            pairs = dict(zip(texts[plain], graded[plain], strict=True))
            draft.notes.assume(f"in '{column}', {listing(f'{word} is taken as {x}' for word, x in pairs.items())}.")
        unknown = graded.isna() & given
        too_many = unknown.sum() > _MOST_UNKNOWN * given.sum()
        if unknown.any():
            draft.notes.warn(
                f"'{column}' holds {listing(texts[unknown].unique(), limit=6)}, not on a known damage scale; "
                f"{'no row counts as' if too_many else 'those rows count as not'} graded. "
                f"Use {listing(XBD_GRADES, joiner='or')}; or {listing(EMS_GRADES, joiner='or')}."
            )
        if graded.notna().any() and not too_many:
            return graded.astype(pd.CategoricalDtype(scale, ordered=True))
    return None


def xbd_code(text: str) -> int | None:
    """The place of a word on the xBD scale; -1 if it says that there is no grade, and None if it is not known."""
    grade = _spellings(XBD_GRADES).get(key(text))
    return XBD_GRADES.index(grade) if grade else -1 if key(text) in _UNGRADED else None


def estimate_sources(draft: Draft) -> pd.Series | None:
    """Where each grade came from, in a file that `map damage` wrote. A shapefile cuts the column's name short."""
    sources = draft.text(draft.by_key.get("gradesource") or draft.by_key.get("gradesour"))
    return sources if sources.isin((FROM_MODEL, FROM_LABEL, NOT_GRADED, NOT_SEEN)).any() else None


def _warn_of_estimates(draft: Draft, sources: pd.Series) -> None:
    if estimated := int((sources == FROM_MODEL).sum()):
        draft.notes.warn(
            f"{estimated:,} of its {len(draft):,} grades are model estimates from imagery, not observations. "
            "Quote counts with the ranges that `map damage` gave."
        )
    elif not (sources == FROM_LABEL).any():
        draft.notes.warn("has no grades, and a change ranking is not damage. Give `map damage` some --labels.")


def _spellings(scale: tuple[str, ...]) -> dict[str, str]:
    return {word: grade for grade, words in zip(scale, _WORDS[scale], strict=True) for word in (key(grade), *words)}


def _exact(keys: pd.Series, scale: tuple[str, ...]) -> int:
    return int(keys.isin(list(map(key, scale))).sum())
