"""What the tests ask of Promptise. A plan is a graph as plans.ts generates it, and is built without the loader."""

import dataclasses
import logging
import types
from pathlib import Path
from tempfile import TemporaryDirectory

from langchain_core.tools import StructuredTool
from promptise.engine import prebuilts, serialization, skills
from promptise.engine.base import BaseNode, node
from promptise.engine.compaction import ContextCompaction
from promptise.engine.graph import EdgeCondition, PromptGraph
from promptise.engine.state import NodeFlag
from pydantic import BaseModel

logging.getLogger("promptise.engine").setLevel(logging.ERROR)
serialization._ensure_registry()
TYPES = serialization._NODE_TYPES


def first(*args):
    return 1


def second(*args):
    return 2


class Shape(BaseModel):
    n: int


@node("fetch")
async def fetch(state):
    return {}


CODE = {f"driver:{name}": globals()[name] for name in ["first", "second", "Shape", "fetch"]}
TOOLS = {name: StructuredTool.from_function(first, name=name, description=name) for name in ["search", "look_up"]}


def fields_of(cls):
    spec = serialization._spec_for(cls)
    base = [field for field in serialization._BASE_FIELDS if field.key not in spec.skip_base]
    return [field for field in [*base, *spec.fields] if field.kind != "unsupported"]


def vocabulary():
    """Everything that a file can say, so that a new setting is generated at once."""
    return {
        "types": {name: {field.key: field.kind for field in fields_of(cls)} for name, cls in TYPES.items()},
        "flags": [flag.value for flag in NodeFlag],
        "compaction": [field.name for field in dataclasses.fields(ContextCompaction)],
        "conditions": EdgeCondition.KINDS,
    }


def build_value(kind, value):
    match kind:
        case "tools":
            return [TOOLS[name] for name in value]
        case "ref":
            return CODE[value]
        case "node":
            return build_node(value)
        case "nodes":
            return [build_node(item) for item in value]
        case "graph":
            return build_graph(value)
        case "branches":
            return [(build_node(branch["node"]), branch["overrides"]) for branch in value]
        case "compaction":
            return ContextCompaction(**{key: CODE[it] if key == "count_tokens" else it for key, it in value.items()})
    return value


def build_node(plan):
    if plan["type"] == "ref":
        return CODE[plan["ref"]]
    cls = TYPES[plan["type"]]
    settings = {field.key: build_value(field.kind, plan[field.key]) for field in fields_of(cls) if field.key in plan}
    built = cls(plan["name"], **settings)
    if "flags" in plan:
        built.flags = {NodeFlag(flag) for flag in plan["flags"]}
    return built


def build_graph(plan):
    graph = PromptGraph(plan["name"], mode=plan.get("mode", "static"))
    for item in plan["nodes"]:
        graph.add_node(build_node(item))
    for edge in plan["edges"]:
        condition = edge.get("condition")
        if condition:
            condition = CODE[condition["ref"]] if "ref" in condition else EdgeCondition(**condition)
        graph.add_edge(edge["from"], edge["to"], condition=condition, label=edge["label"], priority=edge["priority"])
    for loop in plan["loops"]:
        graph.loop_until(loop["node"], loop["exit_to"], condition=first, max_iterations=loop["max_iterations"])
    if plan["entry"] is not None:
        graph.set_entry(plan["entry"])
    return graph


def describe(value):
    """Every value of a live graph, defaults included."""
    if isinstance(value, PromptGraph):
        loops = {name: loop for name in value.nodes if (loop := value.loop_limit(name))}
        edges = [[it.from_node, it.to_node, it.label, it.priority, it.condition] for it in value.edges]
        parts = {"nodes": list(value.nodes.values()), "edges": edges, "loops": loops}
        return describe({"name": value.name, "mode": value.mode, "entry": value.entry, **parts})
    if value is fetch:
        return "driver:fetch"
    if isinstance(value, BaseNode):
        return describe_node(value)
    if isinstance(value, StructuredTool):
        return value.name
    if isinstance(value, (type, types.FunctionType)):
        return f"{value.__module__}:{value.__qualname__}"
    if dataclasses.is_dataclass(value):
        return describe(vars(value))
    if isinstance(value, dict):
        return {key: describe(item) for key, item in value.items()}
    return [describe(item) for item in value] if isinstance(value, (list, tuple)) else value


def describe_node(live):
    cls = type(live)
    values = {field.key: getattr(live, field.attribute) for field in fields_of(cls)}
    if "node_pool" in values:
        values["node_pool"] = list(values["node_pool"].values())
    if "branches" in values:
        values["branches"] = [{"node": it, "overrides": overrides} for it, overrides in values["branches"]]
    # Each system has its own stock wording, which Graphkeep holds as an empty text.
    if values.get("description") == live.instructions[:80]:
        values["description"] = ""
    for key in ["instructions", "description", "prompt_template"]:
        if key in values and values[key] == getattr(serialization._default_instance(cls), key, None):
            values[key] = ""
    flags = sorted(flag.value for flag in live.flags)
    return describe({"name": live.name, "type": serialization._type_name(cls), **values, "flags": flags})


def text_of(graph):
    with TemporaryDirectory() as folder:
        serialization.save_graph(graph, f"{folder}/graph.yaml")
        return Path(folder, "graph.yaml").read_bytes().decode()


def graph_in(text):
    with TemporaryDirectory() as folder:
        Path(folder, "graph.yaml").write_bytes(text.encode())
        return serialization.load_graph(f"{folder}/graph.yaml", tools=TOOLS, refs=CODE)


def saved(graph):
    return {"text": text_of(graph), "values": describe(graph)}


def build(plan):
    return saved(build_graph(plan))


def load(text):
    return saved(graph_in(text))


def build_stock_graphs():
    """Each graph that Promptise ships."""
    tools = list(TOOLS.values())
    arguments = {
        "build_pipeline_graph": [skills.planner(), skills.web_researcher(tools=tools), skills.summarizer()],
        "build_autonomous_graph": [[skills.thinker(), skills.critic(), skills.synthesizer()]],
        "build_debate_graph": [],
    }
    names = [name for name in vars(prebuilts) if name.startswith("build_") and name.endswith("_graph")]
    return {name: saved(getattr(prebuilts, name)(*arguments.get(name, [tools]))) for name in names}


def load_file(path):
    """For the benchmark, as is `save_file`."""
    global loaded
    loaded = serialization.load_graph(path, tools=TOOLS, refs=CODE)
    return len(loaded.nodes)


def save_file(path):
    serialization.save_graph(loaded, path)
