"""Road graphs as GraphML, and as JSON nodes and edges."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain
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
_DATA = r'\s*<data key="(\w+)">([^<&]*)</data>'
_REGULAR_NODE = re.compile(rf'<node id="(\d+)">{_DATA}\s*</node>\s*')
_REGULAR_EDGE = re.compile(rf'<edge source="(\d+)" target="(\d+)">{_DATA * 3}\s*</edge>\s*')
_NO_BRACKETS = str.maketrans("[],", "   ")


def is_true(value: Any) -> bool:
    return value.strip().lower() in ("true", "1", "yes") if isinstance(value, str) else bool(value)


_TYPES: dict[str | None, Any] = {"int": int, "long": int, "float": float, "double": float, "boolean": is_true}


@dataclass(frozen=True, eq=False)
class GraphFile:
    """Undirected, with at most one edge between two nodes: the file's last."""

    attributes: dict[str, Any]
    nodes: dict[int | str, dict[str, Any]]
    # Positions among `nodes`.
    ends: Ints
    edges: list[dict[str, Any]]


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
    return GraphFile(attributes, nodes, ends[first[order]], [edges[at][1] for at in last[order].tolist()])


def read_pixel_graph(path: Path) -> PixelGraph:
    with _refusing(path, "GraphML from vec.build_graph"):
        frame, ends, columns = _regular_columns(path.read_text(encoding="utf-8-sig")) or _columns(read_graph(path))
        places, runs = _runs([f"[{text}]" for text in columns["xy_json"]]), _runs(columns["pixels_json"])
        lengths = np.array(columns["length"], dtype=float)
        if not ((places.counts == 1).all() and (runs.counts > 0).all() and (lengths >= 0).all()):
            raise ValueError("a node or edge has no pixel, or a length is negative")
    flags = {flag: is_true(flag) for flag in set(columns["damaged"])}
    damaged = np.array([flags[flag] for flag in columns["damaged"]], dtype=bool)
    return PixelGraph(places.pixels, np.sort(ends), runs, lengths, damaged, frame)


def write_graphml(path: Path, graph: PixelGraph) -> None:
    lines = ['<?xml version="1.0" encoding="utf-8"?>', f'<graphml xmlns="{_NAMESPACE}">']
    lines += [
        f'<key id="{name}" for="{owner}" attr.name="{name}" attr.type="{kind}"/>'
        for owner, kinds in _KEYS.items()
        for name, kind in kinds.items()
    ]
    lines.append('<graph edgedefault="undirected">')
    lines += [f'<data key="{name}">{escape(str(value))}</data>' for name, value in graph.frame.items()]
    lines += [
        f'<node id="{at}"><data key="xy_json">[{row}, {col}]</data></node>'
        for at, (row, col) in enumerate(zip(*graph.nodes.T.tolist(), strict=True))
    ]
    lists = "|".join([("[%d, %d], " * count)[:-2] for count in graph.runs.counts.tolist()])
    lines += [
        f'<edge source="{u}" target="{v}"><data key="length">{length}</data>'
        f'<data key="damaged">{"true" if damaged else "false"}</data>'
        f'<data key="pixels_json">[{pixels}]</data></edge>'
        for u, v, length, damaged, pixels in zip(
            *graph.ends.T.tolist(),
            graph.lengths.tolist(),
            graph.damaged.tolist(),
            (lists % tuple(graph.runs.pixels.ravel().tolist())).split("|"),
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


_Columns = tuple[dict[str, Any], Ints, dict[str, list[Any]]]


def _columns(graph: GraphFile) -> _Columns:
    columns = {"xy_json": [node["xy_json"] for node in graph.nodes.values()]}
    columns |= {name: [edge[name] for edge in graph.edges] for name in ("length", "pixels_json")}
    return graph.attributes, graph.ends, columns | {"damaged": [edge.get("damaged") for edge in graph.edges]}


def _regular_columns(text: str) -> _Columns | None:
    """Without an XML tree, for files laid out as vec.build_graph writes them. None for any other."""
    # `split` gives what lies before each match, then the match's groups.
    edges = _REGULAR_EDGE.split(text)
    nodes = _REGULAR_NODE.split("".join(edges[::9]))
    rest, ids = "".join(nodes[::4]), nodes[1::4]
    if any(mark in rest for mark in ("<!", "<node", "<edge")) or "<key" not in rest:
        return None
    names = {key.get("id"): key.get("attr.name") for key in ElementTree.fromstring(rest)}
    fields = [(nodes[2::4], nodes[3::4]), *((edges[at::9], edges[at + 1 :: 9]) for at in (3, 5, 7))]
    columns = {str(names.get(keys[0])): values for keys, values in fields if len(set(keys)) == 1}
    ends = np.array([edges[1::9], edges[2::9]], dtype=np.int64).T
    if (
        columns.keys() != _KEYS["node"].keys() | _KEYS["edge"].keys()
        or ids != list(map(str, range(len(ids))))
        or ends.max() >= len(ids)
        or len(distinct_edges(ends)[0]) != len(ends)
    ):
        return None
    return _graphml(rest)[0], ends, columns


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
