"""EvoFabric's side of the tests: builds a graph from a plan, as graphs.ts does, and runs it."""

from typing import Annotated

from evofabric.core.graph import GraphBuilder, StateUpdater
from evofabric.core.typing import MISSING, AssistantMessage, StateMessage
from loguru import logger
from pydantic import BaseModel

logger.disable("evofabric")

UPDATES = {"add": lambda old, new: old + new, "max": max, "union": lambda old, new: sorted({*old, *new})}
for name, update in UPDATES.items():
    StateUpdater.register(name)(lambda old, new, update=update: old if new is MISSING else update(old, new))


class State(BaseModel):
    messages: Annotated[list[StateMessage], "append_messages"] = []
    note: Annotated[str, "overwrite"] = ""
    total: Annotated[int, "add"] = 0
    best: Annotated[int, "max"] = 0
    tags: Annotated[list[str], "union"] = []


FILTERS = {"noNote": lambda state: state.model_copy(update={"note": ""})}
ROUTERS = {
    "byTags": lambda state: state.tags,
    "byNote": lambda state: ("private", FILTERS["noNote"]) if state.note == "secret" else "public",
    "untilFive": lambda state: "work" if state.total < 5 else "end",
}
MERGES = {
    "highest": lambda states: max(states, key=lambda state: state.best),
    "allNotes": lambda states: states[0].model_copy(update={"note": "+".join(state.note for state in states)}),
}


def node_of(name, changes):
    """A node that makes its changes, and says what it saw."""

    def node(state):
        seen = f"{name} saw {len(state.messages)} messages, '{state.note}' and {state.best}"
        return {**changes, "messages": [AssistantMessage(content=seen)]}

    return node


async def run(plan, inputs):
    builder = GraphBuilder(state_schema=State)
    for name, changes in plan["nodes"].items():
        merges = plan.get("joins", {}).get(name)
        strategy = {group: MERGES[merge] for group, merge in (merges or {}).items()} or None
        builder.add_node(name, node_of(name, changes), "any" if merges is None else "all", strategy)
    for source, targets, *rest in plan["edges"]:
        options = rest[0] if rest else {}
        group = options.get("group", "all")
        if "router" in options:
            builder.add_condition_edge(source, ROUTERS[options["router"]], targets, group)
            continue
        for target in targets:
            builder.add_edge(source, target, group, FILTERS.get(options.get("filter")))
    builder.set_entry_point(next(iter(plan["nodes"])))
    state = await builder.build(max_turn=plan.get("maxSteps")).run(inputs)
    return {**state.model_dump(), "messages": [message.content for message in state.messages]}


class Count(BaseModel):
    total: Annotated[int, "overwrite"] = 0


def count(state):
    return {"total": state.total + 1}


def write_line(path, size):
    """For the benchmark, as are the next two. `count` can be imported, so it is saved by name."""
    builder = GraphBuilder(state_schema=Count)
    for index in range(size):
        builder.add_node(f"step_{index}", count)
    for index in range(1, size):
        builder.add_edge(f"step_{index - 1}", f"step_{index}")
    builder.set_entry_point("step_0")
    builder.dump(path)


def load_file(path):
    global loaded
    loaded = GraphBuilder.load(path)
    return sum(name.startswith("step_") for name in loaded._nodes_)


def save_file(path):
    loaded.dump(path)
