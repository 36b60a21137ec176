"""The best level's modularity against that of igraph's Leiden, without attributes or K.

    python benchmarks/modularity.py EDGES...

It also counts the clusters that are not connected.
"""

import sys
from pathlib import Path

import igraph
import numpy as np
from scipy import sparse

from dcss import DCSS
from dcss_encoders.graphs.communities import modularity
from dcss_recipes.graph import GraphRecipe
from labelled import print_head, print_row

print_head("graph", "clusters at each level", "modularity, %", "Leiden's", "unconnected clusters")
for path in map(Path, sys.argv[1:]):
    model, adjacency = DCSS(recipe="graph").fit(path), GraphRecipe().read(path).items.adjacency
    edges = sparse.triu(adjacency)
    graph = igraph.Graph(edges.shape[0], np.transpose(edges.coords), edge_attrs={"weight": edges.data})
    leiden = graph.community_leiden("modularity", "weight", n_iterations=10).membership
    members = (np.flatnonzero(model.labels_ == cluster) for cluster in np.unique(model.labels_))
    print_row(
        path.name,
        "/".join(str(len(set(level))) for level in model.levels_),
        100 * max(modularity(adjacency, level) for level in model.levels_),
        100 * modularity(adjacency, np.array(leiden)),
        sum(not graph.subgraph(nodes).is_connected() for nodes in members),
    )
