import assert from "node:assert/strict";
import * as fc from "fast-check";
import { dump } from "js-yaml";
import { readSource } from "../../../lib/io/read.ts";
import { parseText } from "../../../lib/syntax/text.ts";
import { BUILT_IN_CATALOG } from "../../../lib/dialects/all.ts";
import { GraphSerializationError, parseGraph, runGraph } from "../../../mod.ts";
import { trail } from "../../authored.ts";
import { allowing, onPurpose, sampling } from "../differences.ts";
import { PeerError, startPeer } from "../peer.ts";
import { clipsFile, runnableFile, slippedFile, soundFile } from "./sources.ts";

const MAX_STEPS = 12;
const options = {
  tools: { "std.calculator"() {} },
  modules: { driver: { State: { verdict: "string", mood: "string" } } },
  onWarning() {},
};

/** The error with which a load is refused, or null. Any other error fails the test. */
const refusal = (loading, Refusal) =>
  loading.then(() => null, (error) => error instanceof Refusal ? error : assert.fail(error));

async function runHere(text, inputs = {}) {
  const result = await runGraph(await parseGraph(text, options), { inputs, maxSteps: MAX_STEPS });
  const { messages: _, ...state } = result.state;
  return { trail: trail(result), state };
}

Deno.test("Stargraph", async (t) => {
  await using stargraph = startPeer("stargraph");
  const runThere = (text, inputs = {}) => stargraph.call("run", text, inputs, MAX_STEPS);

  await t.step("sound files compile to the same nodes and rules", async () => {
    for (const file of await fc.sample(soundFile, sampling(80))) {
      const text = dump(file);
      const { name, nodes } = await parseGraph(text, options);
      const { ruleLines } = await readSource(parseText(text), BUILT_IN_CATALOG);
      const ours = { name, nodes: [...nodes.keys()], rules: ruleLines() };
      assert.deepEqual({ text, ...ours }, { text, ...await stargraph.call("load", text) });
    }
  });

  await t.step("a file with a slip is refused by both, or by neither", async () => {
    const onlyHere = (pattern) => ({ second }) => second?.split("\n").every((line) => pattern.test(line));
    const onlyThere = (pattern) => ({ first }) => first !== null && pattern.test(first);
    let slip;
    const { assertSame } = allowing({
      "A value of the wrong type or range is refused": onlyHere(/Expected |Too small|Name the model|is empty/),
      "an unknown tool": onlyHere(/The tool .* was not given/),
      "a field that nothing declares or writes": onlyHere(/Nothing declares or writes/),
      "a route for a verdict that its node never gives": onlyHere(/never gives the verdict/),
      "A number or boolean is read as the text that was typed": ({ first }) =>
        first && /number|boolean/.test(typeof slip.value),
      "an empty setting means its default": ({ first }) => first && slip.value === null,
      "A verdict may be any text": onlyThere(/rule id .* is not a valid slug/),
      "as may the name of an extracted field": onlyThere(/fields key .* must be a valid identifier/),
    });
    let refusedByBoth = 0;
    const files = await fc.sample(slippedFile, sampling(300));
    for (const slipped of files) {
      const text = dump(slipped.file);
      slip = slipped.slip;
      const theirs = await refusal(stargraph.call("load", text), PeerError);
      const ours = await refusal(parseGraph(text, options), GraphSerializationError);
      if (theirs && ours) refusedByBoth++;
      else assertSame(theirs?.message ?? null, ours?.issues.map(({ message }) => message).join("\n") ?? null, text);
    }
    assert.ok(refusedByBoth > files.length / 3);
  });

  await t.step("authoring files take the same routes to the same state", async () => {
    for (const [file, inputs] of await fc.sample(runnableFile, sampling(60))) {
      const text = dump(file);
      assert.deepEqual({ text, ...await runHere(text, inputs) }, { text, ...await runThere(text, inputs) });
    }
  });

  await t.step("so does IR with conditions in CLIPS", async () => {
    for (const file of await fc.sample(clipsFile, sampling(60))) {
      const text = dump(file);
      assert.deepEqual({ text, ...await runHere(text) }, { text, ...await runThere(text) });
    }
  });

  const routing = (verdict, routes, kind = "echo") =>
    `state: {message: str, verdict: {route: true, default: ${verdict}}}
nodes: {a: {kind: echo}, b: {kind: ${kind}}, c: {kind: echo}}
routes: {a: ${routes}}`;
  const initial = `ir_version: 1.0.0
id: start
state_schema: {message: str}
nodes: [{id: a, kind: echo}, {id: b, kind: echo}, {id: c, kind: echo}]
rules: [{id: r, when: (initial-fact), then: [{kind: goto, target: c}]}]`;
  const trails = {
    "A verdict may be any text": [routing("needs work", "{needs work: c}"), "a c", "ValidationError"],
    "Its case is ignored": [routing("PASS", "{pass: c}"), "a c", "a b c"],
    '`"*"` matches any': [routing("odd", '{"*": c}'), "a c", "ValidationError"],
    "A `halt` node ends the run": [routing("odd", "b", "halt"), "a b", "a b c"],
    "`(initial-fact)` holds after the first node": [initial, "a c", "a b c"],
  };
  for (const [name, [text, here, there]] of Object.entries(trails)) {
    await t.step(onPurpose(name), async () => {
      assert.equal((await runHere(text)).trail, here);
      assert.equal(await runThere(text, { message: "" }).then(({ trail }) => trail, ({ name }) => name), there);
    });
  }

  await t.step(onPurpose("A template writes a list or boolean as JSON"), async () => {
    const text = `state: {tags: {type: list, default: [a]}, sure: bool, text: str}
nodes: {a: {kind: template, template: "{tags} {sure}", out: text}}`;
    assert.equal((await runHere(text)).state.text, '["a"] false');
    assert.equal((await runThere(text)).state.text, "['a'] False");
  });
});
