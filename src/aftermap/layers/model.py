"""A segmentation model as a layer, so that plans refer to it and the evidence holds the hash of its weights."""

from dataclasses import dataclass
from typing import Any, ClassVar

from aftermap.layers.cards import Card
from aftermap.layers.layer import Layer


@dataclass(frozen=True, kw_only=True, eq=False)
class Model(Layer):
    kind: ClassVar[str] = "model"
    folder: str
    # Its model card, as JSON text. The code that runs models checks it.
    document: str
    bands: tuple[str, ...] = ()
    legend: tuple[str, ...] = ()

    @property
    def title(self) -> str:
        return self.name

    def card(self) -> Card:
        return Card(
            kind=self.kind, name=self.name, role=self.role, bands=self.bands, legend=self.legend, document=self.document
        )

    def summary(self) -> dict[str, Any]:
        return {"bands": list(self.bands), "legend": list(self.legend)}
