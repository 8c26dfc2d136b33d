"""A question as a row of terms. The parser takes them out one by one, and refuses if any that matters is left."""

from collections.abc import Iterator
from dataclasses import dataclass

from aftermap.agents.builtin.names import Name
from aftermap.agents.builtin.query import Filter, Span, Unclear

# The kinds that say nothing once their neighbours are understood.
GRAMMAR = ("link", "verb", "quantifier")


@dataclass(eq=False)
class Term:
    # A kind of the lexicon, or number, position, date, name, layer, span or filter.
    kind: str
    value: str
    # As the user wrote it.
    text: str
    number: float = 0
    name: Name | None = None
    span: Span | None = None
    filter: Filter | None = None
    taken: bool = False
    # The hazard that its words name.
    cue: str | None = None

    def is_(self, *patterns: str) -> bool:
        """A pattern is `kind` or `kind:value`."""
        return self.kind in patterns or f"{self.kind}:{self.value}" in patterns


# What lies beyond either end of the question.
EDGE = Term("edge", "", "")


class Terms(list[Term]):
    # Whether the question wants a yes or a no.
    yes_no = False
    # The empty words, of which a few, such as 'still' and 'anywhere', matter in a question about change.
    dropped: frozenset[str] = frozenset()

    def each(self, *patterns: str) -> Iterator[Term]:
        """The terms not yet taken. The row may be changed meanwhile."""
        return (term for term in list(self) if not term.taken and term.is_(*patterns) and term in self)

    def first(self, *patterns: str) -> Term | None:
        return next(self.each(*patterns), None)

    def take(self, *patterns: str) -> list[Term]:
        found = list(self.each(*patterns))
        for term in found:
            term.taken = True
        return found

    def after(self, term: Term, *skipping: str) -> Term:
        later = self[self.index(term) + 1 :] if term is not EDGE else []
        return next((other for other in later if not other.is_(*skipping)), EDGE)

    def before(self, term: Term, *skipping: str) -> Term:
        earlier = self[: self.index(term)] if term is not EDGE else []
        return next((other for other in reversed(earlier) if not other.is_(*skipping)), EDGE)

    def merge(self, first: Term, last: Term, into: Term) -> None:
        stretch = slice(self.index(first), self.index(last) + 1)
        into.text = " ".join(term.text for term in self[stretch])
        self[stretch] = [into]

    def one(self, *patterns: str) -> str | None:
        """The value of these terms, which are taken, and must agree."""
        found = self.take(*patterns)
        if other := next((term for term in found if term.value != found[0].value), None):
            raise Unclear(f"'{found[0].text}' and '{other.text}' ask for different things. Ask for one at a time.")
        return found[0].value if found else None

    def require_all_taken(self) -> None:
        if left := next((term for term in self if not term.taken and not term.is_(*GRAMMAR)), None):
            raise misplaced(left)


def misplaced(term: Term) -> Unclear:
    if term.is_("near"):
        return Unclear(f"Say how far '{term.text}' is, as in 'within 500 m of'.")
    return Unclear(f"I cannot tell what '{term.text}' means in this question, and will not answer without it.")
