import assert from "node:assert/strict";
import { END, Graph, guardNode, humanNode, runGraph, validateNode } from "../../../mod.ts";
import { assertRefused } from "../../../testdata/refusals.ts";

const after = (gate) => new Graph().addNode(gate).addNode("pay", () => {}).addNode("stop", () => {}).setEntry("gate");
const approved = ({ output }) => output.approved;

async function pathOn(graph, answer) {
  return (await runGraph(graph, { onQuestion: () => answer })).steps.map(({ node }) => node).join(" ");
}

Deno.test("a run is refused if a route out of a gate can never carry its yes", async () => {
  const cases = [
    [after(humanNode("gate")).addEdge("gate", "pay"), /only a denial would go on to pay. Name pay in on_approve/],
    [after(humanNode("gate", { defaultNext: "pay" })), /only a denial/],
    [after(humanNode("gate", { onDeny: "stop" })).addEdge("gate", "pay"), /nothing would go on to pay/],
    [after(humanNode("gate")).when("gate", "pay", approved), /on_approve to null/],
    [after(humanNode("gate")).addRouter("gate", () => "pay", [END, "pay"]), /go on to pay/],
    [after(guardNode("gate")).addEdge("gate", "pay"), /only a failed check .* on_pass or on_fail/],
    [after(validateNode("gate")).addEdge("gate", "pay"), /only a failing answer/],
  ];
  for (const [graph, message] of cases) await assertRefused(runGraph(graph), "unrouted", "nodes.gate", message);
});

Deno.test("each way out that the refusal names takes a yes, and only a yes, onward", async () => {
  const graphs = [
    after(humanNode("gate", { onApprove: "pay" })).addEdge("gate", "pay"),
    after(humanNode("gate", { onApprove: null })).addEdge("gate", "pay"),
    after(humanNode("gate", { onApprove: null })).when("gate", "pay", approved),
    after(humanNode("gate", { onApprove: null })).addEdge("gate", "pay").when("gate", "stop", { kind: "error" }),
  ];
  for (const graph of graphs) {
    assert.deepEqual([await pathOn(graph, "yes"), await pathOn(graph, "no")], ["gate pay", "gate"]);
  }
});

Deno.test("a gate may end on a yes, beside a route that asks for its no", async () => {
  const graphs = [
    after(humanNode("gate", { onDeny: "stop" })).addEdge("gate", "stop"),
    after(humanNode("gate")).when("gate", "stop", { kind: "output", key: "approved", value: false }),
  ];
  for (const graph of graphs) {
    assert.deepEqual([await pathOn(graph, "yes"), await pathOn(graph, "no")], ["gate", "gate stop"]);
  }
});

Deno.test("a failed check may take a plain edge that brings it round again", async () => {
  const graph = new Graph("retry", { state: { tries: "integer" } })
    .addNode("draft", ({ tries }) => ({ tries: tries + 1 }), { defaultNext: "gate" })
    .addNode(guardNode("gate", { targetKey: "tries", guards: [(tries) => tries > 1] }))
    .addEdge("gate", "draft")
    .setEntry("draft");
  const { status, state } = await runGraph(graph);
  assert.deepEqual([status, state.tries], ["done", 2]);
});
