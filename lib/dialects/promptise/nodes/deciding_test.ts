import assert from "node:assert/strict";
import { z } from "zod";
import { defineComponent, END, guardNode, humanNode, routerNode } from "../../../../mod.ts";
import { json, promptOf } from "../../../../testdata/mock_model.ts";
import { graphOf, runEverywhere } from "../../../../testdata/same_after_loading.ts";

Deno.test("router follows the one label that the reply names", async () => {
  const routes = { safe: "a", unsafe: "b", work: "a", needs_work: "c", 退款: "c" };
  const node = routerNode("r", {
    routes,
    contextBlocks: [(state) => `About ${state.question}`],
    modelOverride: "tiny",
  });
  const graph = graphOf(node, "a", "b", "c", "other");
  for (const [reply, next] of [["Safe.", "a"], ["It is UNSAFE", "b"], ["**Needs Work**", "c"], ["我选择退款。", "c"]]) {
    const { path, requests: [request] } = await runEverywhere(graph, [reply]);
    assert.deepEqual([path, request.model], [["r", next], "tiny"]);
    assert.match(promptOf(request), /About What is it\?.*- needs_work/s);
  }
  assert.match((await runEverywhere(graph, ["Pass"])).error.message, /"Pass" does not name one of safe, unsafe/);
  graph.updateNode("r", { defaultNext: "other" });
  for (const reply of ["safe or unsafe", "Not safe"]) {
    assert.deepEqual((await runEverywhere(graph, [reply])).path, ["r", "other"]);
  }
});

Deno.test("guard runs rules, functions and components, and gives each reason", async () => {
  const short = defineComponent({
    type: "short",
    role: "guard",
    settings: { most: z.int() },
    create: ({ most }) => ({ check: (text) => text.length <= most }),
  });
  const guards = ["Be polite", (text) => !text.includes("!") || "No shouting", short({ most: 5 })];
  const graph = graphOf(guardNode("g", { guards, targetKey: "draft", onPass: "send", onFail: "fix" }), "send", "fix");
  const check = (draft, verdict) => runEverywhere(graph, [json(verdict)], { inputs: { draft }, components: [short] });
  const passed = await check("Hello", { passes: true });
  assert.deepEqual(passed.path, ["g", "send"]);
  assert.match(promptOf(passed.requests[0]), /Rule: Be polite.*Hello$/s);
  const failed = await check("Go away!", { passes: false, reason: "Rude" });
  assert.deepEqual(failed.path, ["g", "fix"]);
  assert.deepEqual(failed.state.g_failed_checks, ["Be polite (Rude)", "No shouting", "Guard 3 failed"]);
  assert.match((await check(undefined, {})).error.message, /no field draft/);
});

Deno.test("guard checks the last message by default, and a failure takes a guard_failed edge", async () => {
  const graph = graphOf(guardNode("g", { guards: [(text) => text !== "What is it?"] }), "fix")
    .when("g", "fix", { kind: "guard_failed" });
  assert.deepEqual((await runEverywhere(graph)).path, ["g", "fix"]);
});

const answering = (answer) => ({ onQuestion: () => answer });

Deno.test("human approves on a plain yes alone", async () => {
  const graph = graphOf(humanNode("h", { onApprove: "send", onDeny: "drop" }), "send", "drop");
  for (const answer of [true, "yes", " Yes, please! ", "OK", { approved: true }]) {
    assert.deepEqual((await runEverywhere(graph, [], answering(answer))).path, ["h", "send"]);
  }
  for (const answer of [false, "no", "", "yes?", "yes, but later", "not ok", 1, null, {}, { approved: "no" }]) {
    assert.deepEqual((await runEverywhere(graph, [], answering(answer))).path, ["h", "drop"]);
  }
});

Deno.test("human never sends a no where a yes would go", async () => {
  const wired = (options) => graphOf(humanNode("h", options), "send", "drop");
  for (
    const [graph, path] of [
      [wired({ onApprove: "send", defaultNext: "drop" }), ["h", "drop"]],
      [wired({ onApprove: "send" }).addEdge("h", "drop"), ["h", "drop"]],
      [wired({ onApprove: null }).when("h", "drop", { kind: "output", key: "approved", value: false }), ["h", "drop"]],
      [wired({ onApprove: "send", defaultNext: "send" }), ["h"]],
      [wired({ onApprove: "send" }).addEdge("h", "send"), ["h"]],
      [wired({ onApprove: null }).addEdge("h", "send"), ["h"]],
      [wired({ onApprove: "send" }).when("h", "drop", { kind: "error" }).addEdge("h", "send"), ["h"]],
    ]
  ) assert.deepEqual((await runEverywhere(graph, [], answering("no"))).path, path);
});

Deno.test("human fills its template, pauses with no handler, and times out", async () => {
  const promptTemplate = 'Send {draft}? {{draft}} {"a": 1}';
  const graph = graphOf(humanNode("h", { promptTemplate, timeout: 0.01, onTimeout: "late", onApprove: END }), "late");
  const inputs = { draft: "{question}" };
  const paused = await runEverywhere(graph, [], { inputs });
  assert.equal(paused.status, "paused");
  assert.equal(paused.unfinished[0].questions[0].prompt, 'Send {question}? {draft} {"a": 1}');
  const late = await runEverywhere(graph, [], { inputs, ...answering(new Promise(() => {})) });
  assert.deepEqual(late.path, ["h", "late"]);
  assert.match((await runEverywhere(graph, [], { inputs: { drafts: "" } })).error.message, /did you mean drafts/);
});
