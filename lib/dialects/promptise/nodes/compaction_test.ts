import assert from "node:assert/strict";
import { promptNode } from "../../../../mod.ts";
import { calls, promptOf } from "../../../../testdata/mock_model.ts";
import { graphOf, runEverywhere } from "../../../../testdata/same_after_loading.ts";

const tools = { "db.get": ({ id }) => `record ${id} ${"x".repeat(100)}` };
const messages = [
  { role: "system", content: "House rules" },
  { role: "user", content: "First question" },
  { role: "assistant", content: "First answer, at some length" },
  { role: "user", content: "Second question" },
];

/** Looks up each id in its own round, and gives the last request. */
async function lookUp(ids, options) {
  const script = [...ids.map((id) => calls(["db_get", { id }])), "Done"];
  const graph = graphOf(promptNode("a", { tools: ["db.get"], ...options }));
  const { requests, steps } = await runEverywhere(graph, script, { tools, inputs: { messages } });
  const last = requests.at(-1);
  return {
    prompt: promptOf(last),
    whole: last.messages.filter(({ role }) => role === "tool").length,
    called: steps.flatMap((step) => step.toolCalls).map(({ args }) => args.id),
  };
}

Deno.test("scope ledger keeps the latest exchange whole, and one line for each older call", async () => {
  const compaction = { keepResultChars: 8, historyMessages: 1, historyChars: 12 };
  const { prompt, whole, called } = await lookUp([1, 2, 1, 3], { contextScope: "ledger", compaction });
  assert.deepEqual([whole, called], [1, [1, 2, 1, 3]]);
  assert.match(prompt, /House rules.*assistant: First answer… .*Second question.*record 3 x{100}/s);
  assert.deepEqual(prompt.match(/gave: record \d…/g), ["gave: record 2…", "gave: record 1…"]);
  assert.doesNotMatch(prompt, /First question/);
});

Deno.test("scope scoped keeps the tool loop in progress, and full keeps everything", async () => {
  const scoped = await lookUp([1, 2], { contextScope: "scoped", compaction: { historyMessages: 0 } });
  assert.equal(scoped.whole, 2);
  assert.doesNotMatch(scoped.prompt, /First/);
  assert.equal((await lookUp([1, 2], { compaction: 1 })).whole, 2);
});

Deno.test("scope auto turns to the ledger by count or by size, unless compaction is off", async () => {
  for (
    const [options, whole] of [
      [{}, 3],
      [{ autoLedgerAfter: 3 }, 1],
      [{ autoLedgerAfter: 3, compaction: 4 }, 3],
      [{ compaction: { maxTokens: 100 } }, 1],
      [{ autoLedgerAfter: 1, compaction: false }, 3],
    ]
  ) assert.equal((await lookUp([1, 2, 3], { contextScope: "auto", ...options })).whole, whole);
});

Deno.test("a ledger over max_tokens drops its oldest results first", async () => {
  const compaction = { maxTokens: 2, countTokens: (text) => text.split("record").length - 1 };
  const { prompt } = await lookUp([1, 2, 3], { contextScope: "ledger", compaction });
  assert.match(prompt, /{"id":1}\): result left out\n.*gave: record 2/);
});

Deno.test("reuse_results answers a repeated call of the tools that it names", async () => {
  for (const [reuseResults, called] of [[true, [1, 2]], [["d*.g*t"], [1, 2]], [["db", "*.put"], [1, 2, 1]]]) {
    const run = await lookUp([1, 2, 1], { contextScope: "ledger", compaction: { reuseResults } });
    assert.deepEqual(run.called, called);
    assert.match(run.prompt, /record 1 x/);
  }
});

Deno.test("max_result_chars cuts each new result and says so, even with compaction off", async () => {
  const { prompt, whole } = await lookUp([1, 2], { compaction: { enabled: false, maxResultChars: 10 } });
  assert.equal(whole, 2);
  assert.deepEqual(prompt.match(/record \d x+… \[\d+ more/g), ["record 1 x… [99 more", "record 2 x… [99 more"]);
});
