import assert from "node:assert/strict";
import { Graph, humanNode, promptNode, resumeGraph, runGraph, stringifyGraph } from "../../mod.ts";

const echo = (text: string) =>
  new Graph().addNode("echo", () => ({ text })).addNode(humanNode("ask")).addEdge("echo", "ask").setEntry("echo");

Deno.test("a secret as long as a whole prompt is hidden, and comes back on resuming", async () => {
  const secrets = { PROMPT: "Answer in one line. ".repeat(5000) };
  const graph = echo(`<${secrets.PROMPT}>`)
    .addNode("measure", ({ text }) => ({ length: text.length })).updateNode("ask", { onApprove: "measure" });
  const paused = await runGraph(graph, { secrets });
  assert.equal(paused.state.text, "<[secret PROMPT]>");
  const { state } = await resumeGraph(graph, paused, { secrets, answer: "yes" });
  assert.equal(state.length, secrets.PROMPT.length + 2);
});

Deno.test("among many secrets that begin alike, the longest one at each place is hidden", async () => {
  const secrets = Object.fromEntries(Array.from({ length: 2000 }, (_, n) => [`K${n}`, `sk-live-(${n}`]));
  const { state, redacted } = await runGraph(echo("sk-sk-live-(1999sk-live-(19 sk-live-( sk-live-(20001"), { secrets });
  assert.equal(state.text, "sk-[secret K1999][secret K19] sk-live-( [secret K200]01");
  assert.deepEqual(redacted, ["K19", "K1999", "K200"]);
  const graph = new Graph().addNode(promptNode("a", { instructions: "Use sk-live-(1234" }));
  await assert.rejects(stringifyGraph(graph, { secrets }), /holds the secret K1234 in clear/);
});
