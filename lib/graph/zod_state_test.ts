import assert from "node:assert/strict";
import { z } from "zod";
import * as mini from "zod/mini";
import { Graph, graphToConfig, parseGraph, runGraph, stringifyGraph } from "../../mod.ts";
import { assertRefused } from "../../testdata/refusals.ts";

const write = (state) => state.change;
const add = (current, change) => current + change;
const even = z.int().refine((number) => number % 2 === 0, "Odd");
const options = { modules: { "./a.ts": { write, add, even } } };
const graphWith = (state) => new Graph("g", { state }).addNode("write", write).setEntry("write");

const TICKET = z.object({
  change: z.unknown(),
  topic: z.string().describe("What it is about"),
  tries: z.int().default(3).meta({ update: add }),
  tags: z.array(z.string()).meta({ update: "append" }).default(["new"]),
  scores: z.record(z.string(), z.number()),
  mood: z.enum(["calm", "angry"]).default("calm"),
  note: z.string().min(2).optional(),
  user: z.object({ mail: z.email(), nick: z.string().optional() }).nullable(),
  pairs: even,
});

Deno.test("a zod object's fields are saved as plain fields, with a schema only where they need one", async () => {
  const { state } = await graphToConfig(graphWith(TICKET.omit({ user: true })), options);
  assert.deepEqual(state, {
    change: {},
    topic: { type: "string", description: "What it is about" },
    tries: { type: "integer", default: 3, update: { ref: "./a.ts:add" } },
    tags: { type: "list", items: "string", default: ["new"], update: "append" },
    scores: { type: "map", items: "number" },
    mood: { type: "string", schema: { type: "string", enum: ["calm", "angry"] }, default: "calm" },
    note: { schema: { anyOf: [{ type: "string", minLength: 2 }, { type: "null" }] } },
    pairs: { type: "integer", schema: "./a.ts:even" },
  });
  const fromMini = graphWith(mini.object({ tags: mini.array(mini.string()) }));
  assert.deepEqual(fromMini, graphWith({ tags: { type: "list", items: "string" } }));
});

Deno.test("a graph with a zod object for its state runs alike before saving and after loading", async () => {
  const built = graphWith(TICKET);
  const loaded = await parseGraph(await stringifyGraph(built, options), options);
  assert.deepEqual(loaded, built);
  for (const graph of [built, loaded]) {
    const run = (change) => runGraph(graph, { inputs: { change } });
    const change = { tries: 2, tags: ["old"], user: { mail: "a@example.com", nick: undefined } };
    assert.deepEqual((await run(change)).state, {
      change,
      topic: "",
      tries: 5,
      tags: ["new", "old"],
      scores: {},
      mood: "calm",
      note: null,
      user: change.user,
      pairs: 0,
      messages: [],
    });
    for (const wrong of [{ topic: 1 }, { mood: "sad" }, { note: "x" }, { user: { mail: "a" } }, { pairs: 3 }]) {
      assert.match((await run(wrong)).error.message, new RegExp(`state field ${Object.keys(wrong)} `));
    }
  }
});

Deno.test("a zod check that JSON Schema cannot hold is refused on saving, and never dropped", async () => {
  const checks = [z.string().refine(Boolean), z.date(), z.url(), z.string().regex(/a/i), z.string().regex(/a\-b/)];
  for (const check of checks) {
    const graph = graphWith(z.object({ a: z.object({ check }) }));
    await assertRefused(stringifyGraph(graph, options), "unsavable", "state.a.schema", /./);
  }
});

Deno.test("a zod state that would not do what it says is refused", async () => {
  const id = z.string().default(() => crypto.randomUUID());
  await assertRefused(() => graphWith(z.object({ id })), "invalid_value", "state.id", /changes each time/);
  for (const state of [z.string(), z.object({}).refine(Boolean), { "~standard": { validate() {} } }]) {
    await assertRefused(() => graphWith(state), "invalid_value", "state", /field by field/);
  }
});

Deno.test("a file may refer to a zod object for its state", async () => {
  const modules = { "./state.ts": { TICKET } };
  const native = await parseGraph("{version: 2, state: ./state.ts:TICKET, nodes: {a: {}}}", { modules });
  assert.deepEqual(native.settings.state, graphWith(TICKET).settings.state);
  const authored = (field) =>
    `{ir_version: "1.0.0", id: g, state_class: ./state.ts:TICKET, nodes: [{id: a, kind: reason, config: {input: ${field}}}]}`;
  assert.equal((await parseGraph(authored("topic"), { modules })).settings.state.tries.default, 3);
  await assert.rejects(parseGraph(authored("tpoic"), { modules }), /did you mean topic/);
});
