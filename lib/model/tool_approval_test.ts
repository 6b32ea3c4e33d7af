import assert from "node:assert/strict";
import { z } from "zod";
import * as gk from "../../mod.ts";
import { stored } from "../../testdata/runs.ts";
import { graphOf } from "../../testdata/same_after_loading.ts";
import { callingModel } from "../../testdata/scripted_model.ts";

const ARGS = { amount: 900 };
const selector = () => ({ name: "refund", args: ARGS });

/** Each type that calls a tool for a model, which hears the answer. */
const WITH_MODEL = {
  "prompt": () => graphOf(gk.promptNode("a", { tools: ["refund"] })),
  "inject_tools": () => graphOf(gk.promptNode("a", { injectTools: true })),
  "std.react": () => graphOf(gk.stdReactNode("a", { tools: ["refund"] })),
  "nested prompt": () => graphOf(gk.retryNode("a", { wrappedNode: gk.promptNode("b", { tools: ["refund"] }) })),
  "subgraph": () => graphOf(gk.subgraphNode("a", { subgraph: WITH_MODEL.prompt() })),
};

/** Each type that calls one with no model, so that a no fails the step. */
const DIRECT = {
  "tool": () => graphOf(gk.toolNode("a", { tools: ["refund"], toolSelector: selector })),
  "std.tool": () => graphOf(gk.stdToolNode("a", { tool: "refund", static: ARGS })),
  "retryable": () => graphOf(gk.stdToolNode("a", { tool: "refund", static: ARGS, flags: ["retryable"] })),
  "retry": () => graphOf(gk.retryNode("a", { wrappedNode: DIRECT.tool().node("a") })),
};

const EVERY = Object.entries({ ...WITH_MODEL, ...DIRECT });

function refunds(graph, needsApproval = true) {
  const paid = [];
  const inputSchema = z.object({ amount: z.number().max(1000) });
  const refund = { inputSchema, needsApproval, execute: ({ amount }) => paid.push(amount) };
  const model = callingModel(["refund", ARGS]);
  const options = { model, tools: { refund } };
  return {
    paid,
    heard: () => JSON.stringify(model.seen.at(-1)),
    run: async (more) => await stored(await gk.runGraph(graph, { ...options, inputs: { question: "Go" }, ...more })),
    resume: async (paused, answer) => await stored(await gk.resumeGraph(graph, paused, { ...options, answer })),
  };
}

Deno.test("an approval may correct a tool's arguments, and the model hears of it", async () => {
  for (const [name, build] of EVERY) {
    const { paid, heard, run, resume } = refunds(build());
    const { status } = await resume(await run(), { approved: true, args: { amount: 90 }, reason: "A tenth" });
    assert.deepEqual([status, paid], ["done", [90]], name);
    if (name in WITH_MODEL) assert.match(heard(), /changed this call's arguments to .*90.*A tenth/, name);
  }
});

Deno.test("all that is said with a no reaches the model, or else the step's error", async () => {
  const answers = [{ approved: false, reason: "Too much" }, "no, Too much", { approved: false, note: "Too much" }];
  for (const [name, build] of EVERY) {
    for (const answer of answers) {
      const { paid, heard, run, resume } = refunds(build());
      const { status, error } = await resume(await run(), answer);
      assert.deepEqual(
        [status, error?.code, paid],
        name in DIRECT ? ["failed", "denied", []] : ["done", undefined, []],
      );
      assert.match(error?.message ?? heard(), /Too much/, name);
    }
  }
});

Deno.test("a yes with a part that cannot be used is asked again, and never acted on", async () => {
  const unusable = [
    [{ approved: true, args: { amount: 5000 } }, /args do not fit.*amount/],
    [{ approved: true, args: 90 }, /one object/],
    [{ approved: true, arguments: { amount: 90 } }, /the key arguments/],
    [{ args: { amount: 90 } }, /needs approved/],
  ];
  for (const [name, build] of EVERY) {
    for (const [answer, problem] of unusable) {
      const { paid, run, resume } = refunds(build());
      const again = await resume(await run(), answer);
      assert.match(again.questions[0].prompt, problem, name);
      await run({ onQuestion: () => answer });
      assert.deepEqual(paid, [], name);
      await resume(again, { approved: true, args: { amount: 9 } });
      assert.deepEqual(paid, [9], name);
    }
  }
});

Deno.test("requires_human keeps the reason of a no, and has no arguments to correct", async () => {
  const graph = graphOf(gk.functionNode("a", () => ({ ran: true }), { flags: ["requires_human"] }));
  const run = (answer) => gk.runGraph(graph, { onQuestion: () => answer });
  assert.match((await run({ approved: false, reason: "Not today" })).error.message, /Not today/);
  assert.equal((await run({ approved: true, args: { amount: 1 } })).state.ran, undefined);
  assert.equal((await run({ approved: true, reason: "Fine" })).state.ran, true);
});

Deno.test("a run's tools win over those that a graph was built or loaded with", async () => {
  const who = () => "graph";
  const graphs = [
    graphOf(gk.promptNode("a", { tools: { who } })),
    graphOf(gk.promptNode("a", { injectTools: true }), gk.promptNode("b", { tools: { who } })).addEdge("a", "b"),
    graphOf(gk.stdReactNode("a", { tools: { who } })),
    graphOf(gk.stdToolNode("a", { tool: who })),
    graphOf(gk.subgraphNode("a", { subgraph: graphOf(gk.stdToolNode("b", { tool: who })) })),
    new gk.Chain("c").tool(1, "t", { toolName: who }).toGraph(),
  ];
  for (const built of graphs) {
    for (const graph of [built, await gk.parseGraph(await gk.stringifyGraph(built), { tools: { who } })]) {
      for (const [tools, expected] of [[{ who: () => "run" }, "run"], [{}, "graph"]]) {
        const { steps: [step] } = await gk.runGraph(graph, {
          model: callingModel(["who"]),
          tools,
          inputs: { question: "Go" },
        });
        assert.equal((step.runs?.[0].steps[0] ?? step).toolCalls[0].result, expected);
      }
    }
  }
});
