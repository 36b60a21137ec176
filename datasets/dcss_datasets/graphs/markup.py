"""Graph files of other programs: GraphML, GEXF, GML and Pajek."""

import io
import re
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import ParseError

from dcss.errors import InputError
from dcss_datasets.files import formats, plain

BY_SUFFIX = {".graphml": "GraphML", ".gexf": "GEXF", ".gml": "GML", ".paj": "Pajek"}
MOST_DECLARED = 10**6  # vertices of a Pajek file, beyond its length


def _format_of(path: Path) -> str | None:
    return BY_SUFFIX.get(plain.suffix_of(path)) or formats.format_of(path)


def is_markup(path: Path) -> bool:
    return _format_of(path) in BY_SUFFIX.values()


def _labelled(graph: Any, labels: dict[Any, str]) -> Any:
    import networkx as nx

    return nx.relabel_nodes(graph, labels) if len(set(labels.values())) == len(graph) else graph


def _from_gml(text: str) -> Any:
    import networkx as nx

    # networkx refuses repeated edges, which published files have, unless the graph is a multigraph.
    text = re.sub(r"\bmultigraph\s+\d", "", text, count=1)
    graph = nx.parse_gml(re.sub(r"\bgraph\s*\[", r"\g<0> multigraph 1 ", text, count=1), label=None)
    return _labelled(graph, nx.get_node_attributes(graph, "label"))


def _from_pajek(text: str) -> Any:
    """networkx reads neither lists of neighbours nor vertices without a line of their own."""
    import networkx as nx

    graph, labels, section, row = nx.MultiDiGraph(), {}, "", 0
    for line in text.splitlines():
        words = [word.strip('"') for word in re.findall(r'"[^"]*"|\S+', line)]
        if not words or words[0].startswith("%"):
            continue
        if words[0].startswith("*"):
            if words[0].lower() == "*vertices" and section not in ("", "*network"):
                break  # a partition or another network follows
            section, row = words[0].lower(), 0
            if section == "*vertices":
                if int(words[1]) > MOST_DECLARED + len(text):
                    raise ValueError(f"it declares {int(words[1]):,} vertices, and names far fewer")
                graph.add_nodes_from(map(str, range(1, int(words[1]) + 1)))
        elif section == "*vertices":
            labels[words[0]] = words[:2][-1]
        elif section in ("*arcs", "*edges"):
            has_weight = len(words) > 2 and not words[2].isalpha()
            graph.add_edge(words[0], words[1], weight=float(words[2]) if has_weight else 1.0)
        elif section in ("*arcslist", "*edgeslist"):
            graph.add_edges_from(((words[0], other) for other in words[1:]), weight=1.0)
        elif section == "*matrix":
            row += 1
            cells = enumerate(map(float, words), 1)
            graph.add_weighted_edges_from((str(row), str(column), value) for column, value in cells if value)
    return _labelled(graph, labels)


def parse(path: Path, encoding: str) -> Any:
    """As a networkx graph."""
    import networkx as nx

    kind = _format_of(path)
    try:
        if kind == "GraphML":
            return nx.read_graphml(path)
        text = plain.read_text(path, encoding)
        if kind == "GEXF":
            # The versions differ in nothing that is read here, but networkx knows only some of them.
            text = re.sub(r"http://(www\.)?gexf\.net/1\.\d(draft)?", "http://www.gexf.net/1.2draft", text)
            return nx.read_gexf(io.StringIO(text))
        return _from_gml(text) if kind == "GML" else _from_pajek(text)
    except (nx.NetworkXError, ParseError, ValueError, KeyError, IndexError) as error:
        raise InputError(f"{path} cannot be read as {kind}: {error}") from None
