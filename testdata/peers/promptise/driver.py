"""What the tests ask of Promptise."""

from promptise.engine.serialization import graph_to_config, load_graph


def load(path):
    return graph_to_config(load_graph(path))
