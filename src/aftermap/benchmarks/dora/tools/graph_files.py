"""Road graphs as GraphML, and as JSON nodes and edges."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, pairwise
from pathlib import Path
from typing import Any
from xml.etree import ElementTree
from xml.sax.saxutils import escape

import numpy as np

from aftermap.benchmarks.dora.tools.pixel_graph import PixelGraph, Runs, distinct_edges
from aftermap.core.arrays import Ints
from aftermap.core.errors import InputError
from aftermap.core.files import write_text

_NAMESPACE = "http://graphml.graphdrawing.org/xmlns"
_KEYS = {
    "graph": {"img_h": "long", "img_w": "long", "pixel_transform": "string", "crs_wkt": "string"},
    "node": {"xy_json": "string"},
    "edge": {"length": "double", "damaged": "boolean", "pixels_json": "string"},
}
_NO_BRACKETS = str.maketrans("[],", "   ")


def is_true(value: Any) -> bool:
    return value.strip().lower() in ("true", "1", "yes") if isinstance(value, str) else bool(value)


_TYPES: dict[str | None, Any] = {"int": int, "long": int, "float": float, "double": float, "boolean": is_true}


@dataclass(frozen=True, eq=False)
class GraphFile:
    """Undirected, with at most one edge between two nodes: the file's last."""

    path: Path
    attributes: dict[str, Any]
    nodes: dict[int | str, dict[str, Any]]
    # Positions among `nodes`.
    ends: Ints
    edges: list[dict[str, Any]]

    @cached_property
    def pixel_graph(self) -> PixelGraph:
        with _refusing(self.path, "a graph from vec.build_graph"):
            nodes = _runs([f"[{node['xy_json']}]" for node in self.nodes.values()]).pixels
            runs = _runs([edge["pixels_json"] for edge in self.edges])
            lengths = np.array([edge["length"] for edge in self.edges], dtype=float)
            if len(nodes) != len(self.nodes) or not (runs.counts > 0).all() or not (lengths >= 0).all():
                raise ValueError("a node or edge has no pixel, or a length is negative")
            damaged = np.array([is_true(edge.get("damaged")) for edge in self.edges], dtype=bool)
            return PixelGraph(nodes, np.sort(self.ends), runs, lengths, damaged, self.attributes)


def node_id(given: Any) -> int | str:
    try:
        return int(given)
    except (TypeError, ValueError):
        return str(given)


def read_graph(path: Path) -> GraphFile:
    is_graphml = path.suffix.lower() == ".graphml"
    with _refusing(path, "GraphML" if is_graphml else "JSON with nodes and edges"):
        attributes, listed, edges = (_graphml if is_graphml else _json)(path.read_text(encoding="utf-8-sig"))
        nodes = {node_id(name): values for name, values in listed}
        positions = {name: at for at, name in enumerate(nodes)}
        names = chain.from_iterable(pair for pair, _ in edges)
        ends = np.array([positions.setdefault(node_id(x), len(positions)) for x in names], dtype=int).reshape(-1, 2)
    first, last = distinct_edges(ends)
    order = np.argsort(first)
    nodes = {name: nodes.get(name, {}) for name in positions}
    return GraphFile(path, attributes, nodes, ends[first[order]], [edges[at][1] for at in last[order].tolist()])


def write_graphml(path: Path, graph: PixelGraph) -> None:
    lines = ['<?xml version="1.0" encoding="utf-8"?>', f'<graphml xmlns="{_NAMESPACE}">']
    lines += [
        f'<key id="{name}" for="{owner}" attr.name="{name}" attr.type="{kind}"/>'
        for owner, kinds in _KEYS.items()
        for name, kind in kinds.items()
    ]
    lines.append('<graph edgedefault="undirected">')
    lines += [f'<data key="{name}">{escape(str(value))}</data>' for name, value in graph.frame.items()]
    lines += [f'<node id="{at}"><data key="xy_json">{xy}</data></node>' for at, xy in enumerate(graph.nodes.tolist())]
    pixels = [f"[{row}, {col}]" for row, col in zip(*graph.runs.pixels.T.tolist(), strict=True)]
    lines += [
        f'<edge source="{u}" target="{v}"><data key="length">{length}</data>'
        f'<data key="damaged">{"true" if damaged else "false"}</data>'
        f'<data key="pixels_json">[{", ".join(pixels[a:b])}]</data></edge>'
        for u, v, length, damaged, (a, b) in zip(
            *graph.ends.T.tolist(),
            graph.lengths.tolist(),
            graph.damaged.tolist(),
            pairwise(graph.runs.starts.tolist()),
            strict=True,
        )
    ]
    write_text(path, "\n".join([*lines, "</graph>", "</graphml>", ""]))


@contextmanager
def _refusing(path: Path, wanted: str) -> Iterator[None]:
    try:
        yield
    except KeyError as error:
        raise InputError(f"{path}: this is not {wanted}: {error} is missing.") from error
    except (ValueError, TypeError, AttributeError, ElementTree.ParseError) as error:
        raise InputError(f"{path}: this is not {wanted}: {error}.") from error


def _runs(texts: list[str]) -> Runs:
    """From the JSON of each list, parsed all at once."""
    counts = [text.count("[") - 1 for text in texts]
    numbers = np.fromstring(" ".join(texts).translate(_NO_BRACKETS).strip(), dtype=np.int64, sep=" ")
    return Runs.of(numbers.reshape(sum(counts), 2), counts)


_Parsed = tuple[dict[str, Any], list[tuple[Any, dict[str, Any]]], list[tuple[tuple[Any, Any], dict[str, Any]]]]


def _graphml(text: str) -> _Parsed:
    if "<!ENTITY" in text:
        raise ValueError("it declares XML entities")
    root = ElementTree.fromstring(text)
    prefix = root.tag.removesuffix("graphml")
    keys = {
        key.attrib["id"]: (key.get("attr.name"), _TYPES.get(key.get("attr.type"), str))
        for key in root.findall(f"{prefix}key")
    }
    if (graph := root.find(f"{prefix}graph")) is None:
        raise ValueError("it holds no graph")
    data_tag = f"{prefix}data"

    def values(element: ElementTree.Element) -> dict[Any, Any]:
        found = {}
        for data in element:
            if data.tag == data_tag and data.text is not None:
                name, convert = keys[data.attrib["key"]]
                found[name] = convert(data.text)
        return found

    return (
        values(graph),
        [(node.attrib["id"], values(node)) for node in graph.iter(f"{prefix}node")],
        [((edge.attrib["source"], edge.attrib["target"]), values(edge)) for edge in graph.iter(f"{prefix}edge")],
    )


def _json(text: str) -> _Parsed:
    document = json.loads(text)
    nodes = [(node["id"], node) for node in document.get("nodes", [])]
    return {}, nodes, [((edge["source"], edge["target"]), edge) for edge in document.get("edges", [])]
