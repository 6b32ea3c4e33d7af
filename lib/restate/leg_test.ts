import assert from "node:assert/strict";
import * as fc from "fast-check";
import { FormatNewerError } from "../../mod.ts";
import { assertSameRun, CODE, diamond, embedded } from "../../testdata/cluster/pool.ts";
import { Executor } from "./executor.ts";
import { Leg } from "./leg.ts";
import { decode, encode, unseal } from "./protocol.ts";
import { Repeats } from "../results/repeats.ts";

const NEVER = new AbortController().signal;
const PAUSE = Deno.readTextFileSync(new URL("../../testdata/cluster/v1_pause.json", import.meta.url));

/** Executes every task on a fresh worker, which knows only the journal so far. */
async function onFreshWorkers(submission) {
  const open = () => Leg.open(new Executor(CODE), submission, 0);
  const [leg, journal] = [await open(), []];
  for (let tasks = leg.take(0); tasks.length > 0; tasks = leg.take(0)) {
    const entries = await Promise.all(tasks.map(async ({ id }) => {
      const copy = await open();
      for (const entry of journal) copy.record(entry);
      return await copy.execute(id, NEVER);
    }));
    for (const entry of entries.reverse()) leg.record(journal[journal.push(entry) - 1]);
  }
  return leg.result();
}

Deno.test("the journal alone gives a worker all that a task needs", async () => {
  const [graph, inputs] = [await diamond(), { run: "r" }];
  assertSameRun(await onFreshWorkers({ graph, inputs, limits: {} }), await embedded(graph, { inputs }));
});

Deno.test("a pause that version 1 stored is resumed, and a newer one is refused", async () => {
  const { status, state, steps } = await onFreshWorkers({ ...unseal(PAUSE), answer: { answer: "yes" } });
  assert.deepEqual([status, state.log, state.when], ["done", ["b of r"], new Date(0)]);
  const [first, second] = steps.map(({ modelCalls }) => modelCalls[0]?.request);
  assert.deepEqual(second.messages.slice(0, first.messages.length), first.messages);
  assert.throws(() => unseal(PAUSE.replace('"version":1', '"version":2')), FormatNewerError);
});

Deno.test("a worker loads a graph once, however many runs ask at a time, and does not keep a refusal", async () => {
  let loads = 0;
  const optionsFor = () => ++loads === 1 ? Promise.reject(new Error("Not yet")) : {};
  const [executor, text] = [new Executor({ ...CODE, optionsFor }), await diamond()];
  await assert.rejects(executor.load(text), /Not yet/);
  await Promise.all([executor.load(text), executor.load(text)]);
  await executor.load(text);
  assert.equal(loads, 2);
});

Deno.test("packed requests come back whole, however far behind their writer was", () => {
  const messages = fc.array(fc.nat(8).map((content) => ({ role: "user", content: `${content}` })));
  const step = fc.array(messages, { maxLength: 3 }).map((lists) => {
    const modelCalls = lists.map((messages) => ({ request: { messages } }));
    return { modelCalls, nested: [{ modelCalls: modelCalls.toReversed() }] };
  });
  const property = fc.property(fc.array(fc.tuple(step, fc.nat(3))), (steps) => {
    const [reader, journal] = [new Repeats(), []];
    for (const [step, behind] of steps) {
      const writer = new Repeats();
      for (const entry of journal.slice(0, Math.max(0, journal.length - behind))) writer.unpack(...entry);
      journal.push(decode(encode([writer.pack([step]), writer.size])));
      assert.deepEqual(reader.unpack(...journal.at(-1)), [step]);
    }
  });
  fc.assert(property, { seed: 1, numRuns: 200 });
});
