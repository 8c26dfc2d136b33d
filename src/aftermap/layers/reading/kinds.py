"""The kind of a facility, from tags and from plain words in several languages."""

import re
from functools import lru_cache

import pandas as pd

from aftermap.core.text import counted, listing
from aftermap.layers.reading.draft import Draft, each
from aftermap.layers.reading.names import words
from aftermap.layers.vocabulary import UNSPECIFIED

_KIND_WORDS = {
    "hospital": r"hospitals?|hospitales|hospitais|hopita(l|ux)|hospitalier|\w*krankenha(us|e?user)|klinikum|spital"
    r"|ospedal[ei]|ziekenhui(s|zen)|rumah sakit|hastane\w*|szpital",
    "clinic": r"(poly|poli)?clinics?|(poli)?clinicas?|cliniques?|\w*klinik(en)?|dispensar(y|ies)|dispensaires?"
    r"|(health ?(care)?|medical) ?(cent(er|re)s?|posts?|stations?|units?|facilit(y|ies))|phc|puskesmas|ambulatorios?"
    r"|(centros?|postos?|puestos?|unidades?) de (salud|saude|especialidades)|(centres?|postes?) de sante|maternity",
    "doctors": r"doctors?|physicians?|gps?|general practi\w+|a(e)?rzte?|(arzt|hausarzt)\w*|medecins?|medicos?"
    r"|consultorios?|huisarts\w*",
    "pharmacy": r"pharmac(y|ies|ie)|chemists?|apothek(e|en)|apotheek|farmacias?|apotek",
    "school": r"(pre)?schools?|kindergartens?|colleges?|universit(y|ies|at|e|a)|universidade?"
    r"|\w*schulen?|gymnasium|ecoles?|lycees?|escuelas?|colegios?|escolas?|scuol[ae]|scholen|sekolah|education",
    "fire_station": r"fire ?(stations?|brigades?|departments?|houses?)|^fire$|feuerw(ehr|ache)\w*|pompiers|bomberos"
    r"|bombeiros|brandweer\w*|vigili del fuoco",
    "police": r"police|polizei\w*|policia|polizia|politie|polisi|gendarmerie|comisarias?",
    "shelter": r"shelters?|evacuation ?(cent(er|re)s?|sites?|points?)|notunterk\w+"
    r"|refugios?|albergues?|abris?|abrigos?",
}
_PATTERNS = {kind: re.compile(rf"\b(?:{pattern})\b") for kind, pattern in _KIND_WORDS.items()}
_LOOK_ALIKES = re.compile(r"\b(vet|veterinar\w+|animal|tier\w+|dental|zahn\w+|driving|fahrschule|bus|former|disused)\b")
_HEALTH = re.compile(r"\b(health\w*|medical|salud|saude|sante|gesundheit\w*)\b")
_TAGS = ("amenity", "healthcare", "building")
_KIND_COLUMNS = (
    *("kind", "facilitytype", "factype", "type", "category", "facilitycategory", "fclass", "class", "info", "tipo"),
    *("typ", "art", "kategorie", "categorie", "categoria", "typology", "buildingtype", "use", "usage", "function"),
)


def kinds_in(text: str) -> list[str]:
    spaced = words(text)
    return [] if _LOOK_ALIKES.search(spaced) else [kind for kind, found in _PATTERNS.items() if found.search(spaced)]


@lru_cache(maxsize=4096)
def kind_of(text: str) -> str:
    """'' if the words are not known. A university hospital is a hospital, and a hospital pharmacy a pharmacy."""
    kinds = kinds_in(text)
    return "pharmacy" if "pharmacy" in kinds else next(iter(kinds), "")


def _typed_texts(draft: Draft) -> list[pd.Series]:
    if stated := draft.column("kind"):
        return [draft.text(stated)]
    return [
        *(draft.tag(tag).replace(["yes", "no"], "") for tag in _TAGS),
        *(draft.text(draft.by_key[name]) for name in _KIND_COLUMNS if name in draft.by_key),
    ]


def _first(columns: list[pd.Series]) -> pd.Series:
    values = columns[0]
    for column in columns[1:]:
        values = values.where(values != "", column)
    return values


def known_kinds(draft: Draft) -> pd.Series:
    """The vocabulary's kind of each row, from its type columns; '' where they give none."""
    typed = _typed_texts(draft)
    return _first([each(texts, kind_of) for texts in [x for x in typed if (x != "").any()] or typed[:1]])


def facility_kinds(draft: Draft, names: pd.Series) -> pd.Series:
    """A kind for every row: from its type, else the file's name, else its own name."""
    notes, kinds, texts = draft.notes, known_kinds(draft), _typed_texts(draft)
    # Copernicus EMS puts a code before each word.
    own = _first(texts).str.replace(r"^\d+-(?=[A-Z])", "", regex=True).str.lower().replace("not applicable", "")
    of_file = kinds_in(draft.names[0])
    is_health = bool(_HEALTH.search(words(draft.names[0])))
    # In hospitals.csv, a type column of "public" and "private" tells which hospital, not what it is.
    says_nothing = (kinds == "").all() and (len(of_file) == 1 or is_health) and not draft.column("kind", _TAGS[:2])
    if says_nothing:
        own[:] = ""
    elif (kinds != "").any() and not draft.share("amenity") and len(odd := own[(kinds == "") & (own != "")].unique()):
        notes.assume(f"the types {listing(odd, limit=8)} keep their own names, and do not count as health facilities.")
    kinds = _first([kinds, own])

    def fill(guesses: pd.Series | str, how: str) -> None:
        filled = kinds.where(kinds != "", guesses)
        if count := int((filled != kinds).sum()):
            notes.assume(f"the kind of {counted(count, 'facility', 'facilities')} is taken {how}.")
        kinds[:] = filled

    if len(of_file) == 1:
        fill(of_file[0], f"as {of_file[0]}, from the file's name")
    if (kinds == "").any():
        fill(each(names.where(kinds == "", ""), kind_of), "from the facility's own name")
    if is_health:
        fill("clinic", "as clinic, since the file's name speaks of health")
    return kinds.replace("", UNSPECIFIED)
