import assert from "node:assert/strict";
import * as fc from "fast-check";
import { Chain, parseGraph, stringifyGraph } from "../../../mod.ts";
import { LAYOUTS } from "../../../lib/dialects/carl/format/layout.ts";
import { allowing, onPurpose, sampling } from "../differences.ts";
import { startPeer } from "../peer.ts";
import { anyChain } from "./chains.ts";

const tools = { echo() {}, first() {} };

/** Fails if we say of any key that CARL has that it has no effect there. */
function load(text) {
  return parseGraph(text, { tools, onWarning: ({ message }) => assert.doesNotMatch(message, /no effect/) });
}

function save(graph) {
  return stringifyGraph(graph, { format: "chain", onWarning: ({ message }) => assert.fail(message) });
}

const LINE_SEARCH_DEFAULTS = { case_sensitive: false, min_word_length: 2, max_matches_per_query: 3 };

Deno.test("chain JSON goes both ways with CARL", async (t) => {
  await using carl = startPeer("carl");
  const resave = (text, typed) => carl.call("resave", text, typed);
  const chains = (await fc.sample(anyChain, sampling(150))).map((chain) => JSON.stringify(chain));

  await t.step("every step type and setting in its models is one that we know", async () => {
    assert.deepEqual((await carl.call("step_types")).filter((type) => !LAYOUTS.has(type)), []);
    const keysIn = (field) => (field.shape.item?.options?.[1] ?? field.shape.item ?? field.shape).fields.byFileKey;
    const { inline: llm } = LAYOUTS.get("llm");
    const config = (type) => LAYOUTS.get(type).config;
    const models = {
      LLMStepDescription: new Set([...llm.keys(), "number", "title", "dependencies"]),
      LLMStepConfig: keysIn(llm.get("llm_config")),
      ContextQuery: keysIn(llm.get("step_context_queries")),
      LoopConfig: keysIn(llm.get("loop_config")),
      ToolStepConfig: config("tool"),
      ToolParameter: keysIn(config("tool").get("parameters")),
      ToolErrorRecovery: keysIn(config("tool").get("error_recovery")),
      MCPStepConfig: config("mcp"),
      MCPServerConfig: keysIn(config("mcp").get("server")),
      MemoryStepConfig: config("memory"),
      TransformStepConfig: config("transform"),
      ConditionalStepConfig: config("conditional"),
      StructuredOutputStepConfig: config("structured_output"),
      AgentHandoffStepConfig: config("agent_handoff"),
      SupervisorStepConfig: config("supervisor"),
      HumanInputStepConfig: config("human_input"),
    };
    for (const [model, ours] of Object.entries(models)) {
      assert.deepEqual((await carl.call("fields", model)).filter((key) => !ours.has(key)), [], model);
    }
  });

  for (const typed of [false, true]) {
    await t.step(`there, here and back, with its ${typed ? "typed" : "legacy"} loader`, async () => {
      const { assertSame, assertAllMet } = allowing({
        "A search's settings are written with their defaults": ({ key, first, second }) =>
          first === undefined && second === LINE_SEARCH_DEFAULTS[key],
      });
      for (const chain of chains) {
        const theirs = await resave(chain, typed);
        const graph = await load(theirs);
        // Through our own YAML too, which must lose nothing.
        const ours = await save(await load(await stringifyGraph(graph)));
        assertSame(JSON.parse(theirs), JSON.parse(await resave(ours, typed)), chain);
      }
      assertAllMet();
    });
  }

  await t.step("here, there and back", async () => {
    const { assertSame, assertAllMet } = allowing({
      "Without `max_length`, an answer may have any length": ({ key, first, second }) =>
        key === "max_length" && first === undefined && second === 4096,
      "CARL fills in defaults": ({ path, first }) =>
        path[0] === "search_config" && first === null ||
        first === undefined && (path[0] === "replan_policy" || path[0] === "chain_tools" || isCarlOnly(path)),
    });
    let written;
    const isCarlOnly = ([key, index]) =>
      key === "steps" && LAYOUTS.get(written.steps[index].step_type).inline.has("step_config");
    for (const chain of chains) {
      const ours = await save(await load(chain));
      written = JSON.parse(ours);
      assertSame(written, JSON.parse(await save(await load(await resave(ours)))), chain);
    }
    assertAllMet();
  });

  await t.step("a chain tool keeps the digest of its chain", async () => {
    const steps = [{ number: 1, title: "Think", aim: "Think", timeout: 30, llm_config: { temperature: 1 } }];
    const inner = await resave(JSON.stringify({ timeout: 60, metadata: { timeout: 5 }, steps }));
    const tool = '"name": "a", "description": "b", "input_schema": {"type": "object"}, "output_schema": {}';
    const theirs = await resave(
      `{"steps": ${
        JSON.stringify(steps)
      }, "chain_tools": [{${tool}, "output_reference": "$history", "chain_snapshot": ${inner}}]}`,
    );
    assert.match(theirs, /"timeout": 30\.0/);
    assert.equal(await resave(await save(await load(theirs))), theirs);
  });

  await t.step("a chain that needs a later CARL is refused there, and never read in part", async () => {
    onPurpose("CARL 0.4 refuses a chain that needs a later format");
    const plain = (options) => new Chain("a", options).llm(1, "Think", { aim: "Think" });
    await resave(await save(plain().toGraph()));
    const newer = [
      plain({ failFast: true }),
      plain({ stepGroups: [{ name: "g", steps: [1], llmConfig: { model: "big" } }] }),
      new Chain().agentHandoff(1, "Pass on", { subChain: plain().toGraph() }),
      new Chain().humanInput(1, "Ask", { promptInputMapping: { a: "$outer_context" } }),
      new Chain().structuredOutput(1, "Shape", { outputSchema: {}, inputMapping: { a: "$outer_context" } }),
    ];
    for (const chain of newer) {
      await assert.rejects(resave(await save(chain.toGraph())), { name: "ChainFormatNewerError" });
    }
  });
});
