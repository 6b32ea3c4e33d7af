"""Stargraph's side of the tests: what its command does with a file, without the command's output and database."""

import logging
import warnings
from pathlib import Path
from typing import Annotated

import anyio
import dspy
import yaml
from pydantic import BaseModel
from stargraph.authoring import authoring_clips, compile_authoring, is_authoring_format
from stargraph.fathom import build_ir_routing
from stargraph.graph import Graph, GraphRun
from stargraph.ir import IRDocument, Mirror
from stargraph.nodes.registry import build_node_registry

warnings.simplefilter("ignore")
logging.disable(logging.CRITICAL)
# Model kinds cannot be built without a model. None is called.
dspy.configure(lm=dspy.BaseLM("none"))


class State(BaseModel):
    """The `state_class` of the generated IR files."""

    verdict: Annotated[str, Mirror(lifecycle="step")] = ""
    mood: Annotated[str, Mirror(lifecycle="step")] = ""


def compile_text(text):
    source = yaml.safe_load(text)
    return compile_authoring(source) if is_authoring_format(source) else IRDocument.model_validate(source)


def prepare(ir):
    """All that `stargraph run` builds, and so checks, before the first step."""
    graph = Graph(ir)
    nodes = build_node_registry(ir.nodes)
    return {"graph": graph, "node_registry": nodes, "fathom": build_ir_routing(ir, graph.state_schema)}


def load(text):
    ir = compile_text(text)
    prepare(ir)
    return {
        "name": ir.id.removeprefix("graph:"),
        "nodes": [node.id for node in ir.nodes],
        "rules": authoring_clips(ir),
    }


class Trail:
    """A checkpointer that keeps the steps in memory, and cancels a run that takes too many."""

    def __init__(self, scope, max_steps):
        self.scope, self.max_steps, self.steps = scope, max_steps, []

    async def write(self, checkpoint):
        self.steps.append(checkpoint)
        if len(self.steps) >= self.max_steps:
            self.scope.cancel()


async def run(text, inputs, max_steps):
    parts = prepare(compile_text(text))
    with anyio.CancelScope() as scope:
        trail = Trail(scope, max_steps)
        state = parts["graph"].state_schema(**inputs)
        await GraphRun(run_id="run", initial_state=state, checkpointer=trail, **parts).start()
    steps = trail.steps[:max_steps]
    return {"trail": " ".join(step.last_node for step in steps), "state": steps[-1].state}


def load_file(path):
    """For the benchmark, as is `save_file`. It leaves out building the nodes and the rule engine."""
    global loaded
    loaded = Graph(compile_text(Path(path).read_text())).ir
    return len(loaded.nodes)


def save_file(path):
    """Writes what `stargraph compile` prints."""
    Path(path).write_text(yaml.safe_dump(loaded.model_dump(mode="json", exclude_none=True), sort_keys=False))
