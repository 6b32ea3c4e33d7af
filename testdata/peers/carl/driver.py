"""CARL's side of the tests: loading, saving and running chains."""

import json
import logging
import warnings
from datetime import datetime, timezone

from mmar_carl import Language, LLMClientBase, ReasoningChain, ReasoningContext, RunRecord, StepType
from mmar_carl.models import config, search, steps
from mmar_carl.models.human_input import HumanInputResponse

warnings.simplefilter("ignore")
logging.disable(logging.CRITICAL)


def resave(text, typed=False):
    """Loads chain JSON, with either loader, and saves it."""
    saved = ReasoningChain.from_dict(json.loads(text), use_typed_steps=typed).to_dict()
    # to_json() fails on a typed step that has a context query with settings.
    return json.dumps(saved, indent=2, ensure_ascii=False, default=lambda model: model.model_dump(mode="json"))


def step_types():
    return [step_type.value for step_type in StepType]


def fields(name):
    """The keys of one of CARL's models."""
    [model] = {getattr(module, name) for module in (config, search, steps) if hasattr(module, name)}
    return [key for key, field in model.model_fields.items() if not field.exclude]


def fail(**_):
    raise ValueError("It failed")


TOOLS = {
    "echo": lambda **args: args,
    "first": lambda a=None, **_: a,
    "words": lambda **_: ["ash", "birch 7", "Cedar"],
    "order": lambda **_: {"id": 17, "total": 12.5, "paid": True, "note": None, "items": [{"name": "tea"}, 2]},
    "fail": fail,
}


class EchoModel(LLMClientBase):
    """Replies with its prompt, so a supervisor's `routing_prompt` is the reply that it gets."""

    async def get_response(self, prompt):
        return prompt

    async def get_response_with_retries(self, prompt, retries=3):
        return prompt


def attach_sub_chains(chain, source):
    """This release keeps nested chains out of its files."""
    for step, written in zip(chain.steps, source["steps"]):
        if "sub_chain" in written:
            step.sub_chain = load_for_run(written["sub_chain"])
        if "agents" in written:
            step.agents = {name: load_for_run(agent) for name, agent in written["agents"].items()}
    return chain


def load_for_run(source):
    return attach_sub_chains(ReasoningChain.from_dict(source), source)


async def run(text, inputs, answer="yes", language="en"):
    """Runs a chain that needs no model. Gives what it came to, and each file that CARL can save of the run."""
    chain = load_for_run(json.loads(text))
    context = ReasoningContext(
        api=EchoModel(),
        language=Language(language),
        outer_context=inputs.pop("outer_context", ""),
        memory=inputs.pop("memory", {}),
        metadata=inputs,
        on_human_input_requested=lambda request: HumanInputResponse(request_id=request.request_id, value=answer),
    )
    for name, tool in TOOLS.items():
        context.register_tool(name, tool)
    started_at = datetime.now(timezone.utc)
    result = await chain.execute_async(context)
    record = RunRecord.from_run(chain=chain, context=context, result=result, started_at=started_at, chain_id="chain")
    return {
        "success": result.success,
        "output": result.get_final_output(),
        "history": result.history,
        "memory": context.memory,
        "files": {"full": result.to_json(), "summary": result.to_json(full=False), "record": record.to_json()},
    }


def load_file(path):
    """For the benchmark, as is `save_file`."""
    global loaded
    loaded = ReasoningChain.load(path)
    return len(loaded.steps)


def save_file(path):
    loaded.save(path)
