import assert from "node:assert/strict";
import * as graphkeep from "../../mod.ts";
import { logging, pathOf, stored } from "../../testdata/runs.ts";

const { functionNode, Graph, guardNode, humanNode, resumeGraph, retryNode, runGraph, subgraphNode } = graphkeep;

/** `ship` joins the build with the way that a yes takes. */
function release(gate) {
  return logging("start build sign fix ship").addNode(gate).addEdge("start", ["build", "gate"])
    .addEdge("build", "ship").setJoin("ship");
}

async function logAfter(graph, ...answers) {
  let result = await runGraph(graph);
  for (const answer of answers) result = await resumeGraph(graph, await stored(result), { answer });
  assert.equal(result.status, "done", result.error?.message);
  return result.state.log.join(" ");
}

Deno.test("a join does not open without the branch that was refused", async () => {
  const direct = release(humanNode("gate", { onApprove: "ship" }));
  assert.equal(await logAfter(direct, "yes"), "start build ship");
  assert.equal(await logAfter(direct, "no"), "start build");

  const further = release(humanNode("gate", { onApprove: "sign", onDeny: "fix" })).addEdge("sign", "ship");
  assert.equal(await logAfter(further, "no"), "start build fix");
  assert.equal(await logAfter(release(guardNode("gate", { guards: [() => false], onPass: "ship" }))), "start build");

  const beside = logging("build ship").addNode(humanNode("gate", { onApprove: "ship" })).setEntry("gate")
    .addEdge("gate", "build", { parallel: true }).addEdge("build", "ship").setJoin("ship");
  assert.equal(await logAfter(beside, "no"), "build");
});

Deno.test("a join opens after a no when a yes follows, or when the no leads there too", async () => {
  const gate = humanNode("gate", { onApprove: "sign", onDeny: "fix" });
  const again = release(gate).addEdge("sign", "ship").addEdge("fix", "gate");
  assert.equal(await logAfter(again, "no", "yes"), "start build fix sign ship");
  const either = release(gate).addEdge("sign", "ship").addEdge("fix", "ship");
  assert.equal(await logAfter(either, "no"), "start build fix ship");
});

Deno.test("a refused node is not asked about again by any retry", async () => {
  const act = functionNode("act", () => assert.fail("It ran"), { flags: ["requires_human"] });
  const subgraph = new Graph().addNode(act).setEntry("act");
  const outers = [
    retryNode("outer", { wrappedNode: act }),
    retryNode("outer", { wrappedNode: subgraphNode("sub", { subgraph }) }),
    subgraphNode("outer", { subgraph, flags: ["retryable"] }),
    graphkeep.loopNode("outer", { bodyNode: act, flags: ["retryable"] }),
    graphkeep.parallelNode("outer", { nodes: [act], flags: ["retryable"] }),
  ];
  for (const outer of outers) {
    let asked = 0;
    const { error } = await runGraph(new Graph().addNode(outer).setEntry("outer"), {
      onQuestion: () => (asked++, "no"),
    });
    assert.deepEqual([error.code, asked], ["denied", 1]);
  }
});

Deno.test("cacheable never reuses an answer", async () => {
  const graph = logging("draft").addEdge("draft", "gate")
    .addNode(humanNode("gate", { promptTemplate: "{log}?", flags: ["cacheable"], onApprove: "draft" }));
  const answers = ["yes", "no"];
  assert.equal(pathOf(await runGraph(graph, { onQuestion: () => answers.shift() })), "draft gate draft gate");
});

Deno.test("an approver is shown the value at a dotted path, and never its braces", async () => {
  const asking = (promptTemplate) =>
    runGraph(new Graph().addNode(humanNode("gate", { promptTemplate })).setEntry("gate"), {
      inputs: { triage: { amount: 12, items: ["lamp"], note: null } },
    });
  const { questions } = await asking("Refund {triage.amount} for {triage.items.0} ({triage.note}, {{a.b}})?");
  assert.equal(questions[0].prompt, "Refund 12 for lamp (null, {a.b})?");
  assert.match((await asking("{triage.total}")).error.message, /no field triage.total/);
});
