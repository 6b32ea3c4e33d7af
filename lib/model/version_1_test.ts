import assert from "node:assert/strict";
import { loadResult, parseGraph, resumeGraph, runGraph } from "../../mod.ts";
import { orderDesk } from "../../testdata/order_desk.ts";
import { pathOf, stored } from "../../testdata/runs.ts";

const sample = (name) => new URL(`../../testdata/results/${name}`, import.meta.url);
const yaml = Deno.readTextFileSync(sample("v1_agent.graph.yaml"));

Deno.test("a run of version 1 that waits for a tool's approval resumes, and asks the model nothing twice", async () => {
  const paused = await loadResult(sample("v1_agent_paused.json"));
  assert.deepEqual(await stored(paused), paused);
  for (const [answer, expected] of [["yes", [7]], ["no", []]]) {
    const { model, tools, prompts, refunds } = orderDesk();
    const result = await resumeGraph(await parseGraph(yaml, { tools }), await stored(paused), { model, tools, answer });
    assert.equal(pathOf(result), "find find summarise refund refund report", result.error?.message);
    assert.deepEqual([refunds, prompts.length], [expected, 2]);
    const [thinking, call] = prompts[0].findLast(({ role }) => role === "assistant").content;
    assert.deepEqual([thinking.providerOptions, call.toolName], [{ anthropic: { signature: "signed" } }, "refund"]);
  }
});

Deno.test("a conversation of version 1 replays, unless the graph now asks something else", async () => {
  const replay = await loadResult(sample("v1_agent_done.json"));
  const { tools, refunds } = orderDesk();
  const result = await runGraph(await parseGraph(yaml, { tools }), { tools, replay });
  assert.equal(result.status, "done", result.error?.message);
  assert.deepEqual([result.state, refunds], [replay.state, []]);
  assert.equal(
    (await runGraph(await parseGraph(yaml, { tools }), { tools, replay: await stored(result) })).status,
    "done",
  );
  for (const [was, now] of [["Say what", "Guess what"], ["[lookup, photo]", "[lookup]"], ["ledger", "full"]]) {
    const { error } = await runGraph(await parseGraph(yaml.replace(was, now), { tools }), { tools, replay });
    assert.equal(error?.code, "replay", now);
  }
});
