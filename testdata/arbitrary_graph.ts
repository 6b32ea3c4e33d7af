/** Generates graphs from the node declarations themselves, so that a new setting is covered at once. */
import * as fc from "fast-check";
import { z } from "zod";
import { BUILT_IN_TYPES } from "../lib/dialects/all.ts";
import { GRAPH_FIELDS } from "../lib/graph/graph_settings.ts";
import { defineComponent, END, Graph, GraphSerializationError, runtimeOnly, secret } from "../mod.ts";

const code = { first: () => 1, second: () => 2, Shape: z.object({ n: z.number() }) };
const tools = { search: () => "found", "odd tool@1": () => "odd" };
const components = ["guard", "prompt_part"].map((role) =>
  defineComponent({ type: `any_${role}`, role, settings: { data: z.unknown().optional() }, create: () => ({}) })
);

export const options = { modules: { "npm:@scope/code": code }, tools, components, onWarning: () => {} };

const NAMES = ["a", "2", "1", "constructor", "__proto__", "no", "null", "ünï 名", "$secret", "a.b: c"];

const AWKWARD = [
  ..."|yes|No|off|null|~|1_0e1|0x1F|010|1e3|.5|-|- a|? a|a: b|a #b|#|2024-01-01|12:30|<<|=|*a|&a|!a|%a|@a|`a|'|\"|\\|{a}|[a]|---|...| a|a |\t|\n|a\n|\na|a\n\n| a\nb|a \nb|a\r\nb|\0|\x7f|\x85|\u2028|\ufeff|\ud800|😀|./a.ts:b"
    .split("|"),
];

export const text = fc.oneof(
  fc.constantFrom(...AWKWARD),
  fc.constantFrom(...NAMES),
  fc.constant("a"),
  fc.string({ unit: "binary", maxLength: 8 }),
  fc.array(fc.constantFrom(...AWKWARD), { maxLength: 4 }).map((parts) => parts.join("")),
);

const key = fc.oneof(text, fc.constantFrom("$date", "$$date", "$code", "$entries", "$runtime", "$ref", "ref", "type"));

function mappingOf(keys, values) {
  return fc.array(fc.tuple(keys, values), { maxLength: 3 }).map((entries) => Object.fromEntries(entries));
}

export const data = fc.letrec((tie) => ({
  value: fc.oneof(
    { maxDepth: 3 },
    fc.oneof(
      text,
      fc.boolean(),
      fc.constantFrom(null, undefined, 2 ** 53, 1e21, -0),
      fc.double(),
      fc.integer(),
      fc.bigInt(),
    ),
    fc.oneof(fc.date({ noInvalidDate: true }), fc.uint8Array({ maxLength: 5 }), fc.float64Array({ maxLength: 2 })),
    fc.array(tie("value"), { maxLength: 3 }),
    mappingOf(key, tie("value")),
    fc.array(fc.tuple(tie("value"), tie("value")), { maxLength: 2 }).map((entries) => new Map(entries)),
    fc.array(tie("value"), { maxLength: 2 }).map((items) => new Set(items)),
  ),
})).value;

const NUMBERS = [0, -0, 1, 2, 3, 7, 50, -4, 0.25, 1e-7, 2 ** 60];

/** Values that a setting's own rule demands, where chance would never find one. */
const EXAMPLES = [];

function valuesOf(shape, depth) {
  const values = shape.nullable
    ? fc.oneof({ weight: 4, arbitrary: nonNull(shape, depth) }, fc.constant(null))
    : nonNull(shape, depth);
  return shape.kind === "text"
    ? fc.oneof(
      { weight: 12, arbitrary: values },
      fc.constant(secret("KEY")),
      fc.constant(runtimeOnly(undefined, "gap")),
    )
    : values;
}

function nonNull(shape, depth) {
  switch (shape.kind) {
    case "text":
      return EXAMPLES.length > 0 ? fc.oneof(text, fc.constantFrom(...EXAMPLES)) : text;
    case "model":
      return text;
    case "number":
      return fc.constantFrom(...NUMBERS.filter((number) => shape.checks?.safeParse(number).success ?? true));
    case "boolean":
      return fc.boolean();
    case "choice":
      return fc.constantFrom(...shape.values);
    case "target":
      return fc.constantFrom(...NAMES.slice(0, 3), END);
    case "data":
      return data;
    case "function":
      return fc.constantFrom(code.first, code.second);
    case "schema":
      return fc.oneof(
        fc.constant(code.Shape),
        mappingOf(key, fc.constant({ type: "string" })).map((properties) => ({ properties })),
      );
    case "tool":
      return fc.constant(tools.search);
    case "tools":
      return fc.constantFrom([tools.search], tools);
    case "component":
      return data.map((data) => components.find((type) => type.role === (shape.role ?? "guard"))({ data }));
    case "node":
      return fc.constantFrom("a", "a", "2").chain((name) => nodeNamed(name, depth + 1));
    case "graph":
      return fc.constant(null).chain(() => graphs(depth + 1));
    case "list":
      return fc.array(valuesOf(shape.item, depth), { maxLength: 2 });
    case "record":
      return mappingOf(key, valuesOf(shape.value, depth));
    case "struct":
      return settingsOf(shape.fields.list, depth);
    case "union":
      return fc.oneof(...shape.options.map((option) => nonNull(option, depth)));
    default:
      throw new Error(`Teach the generator about settings of kind ${shape.kind}`);
  }
}

function settingsOf(fields, depth) {
  const model = Object.fromEntries(fields.map((field) => [field.key, valuesOf(field.shape, depth)]));
  return fc.record(model, {
    requiredKeys: fields.filter((field) => field.required).map((field) => field.key),
    noNullPrototype: true,
  });
}

/** Drops what breaks a type's own rules, until the rest is accepted. Gives `undefined` if nothing is. */
function accepted(settings, fields, at, make) {
  for (settings = { ...settings };;) {
    try {
      return make(settings);
    } catch (error) {
      if (!(error instanceof GraphSerializationError)) throw error;
      const field = fields.byFileKey.get(error.issues[0].path[at]);
      if (!field || field.required || !(field.key in settings)) return undefined;
      delete settings[field.key];
    }
  }
}

const cache = new Map();

export function nodesOfType(type, name = "a", depth = 0) {
  const id = `${type.type} ${depth}`;
  if (!cache.has(id)) cache.set(id, settingsOf(type.fields.list, depth));
  return cache.get(id).map((settings) => accepted(settings, type.fields, 2, (given) => type(name, given))).filter(
    Boolean,
  );
}

function nodeNamed(name, depth) {
  const types = depth < 2
    ? BUILT_IN_TYPES
    : BUILT_IN_TYPES.filter(({ type }) => type === "human" || type === "function");
  return fc.constantFrom(...types).chain((type) => nodesOfType(type, name, depth));
}

/** A graph that has the nodes which generated targets name, and this one. */
export function graphAround(node) {
  const graph = new Graph().addNode(node);
  for (const name of NAMES.slice(1, 3)) graph.addNode(name, code.first);
  return graph;
}

export function graphs(depth = 0) {
  const part = (name) => GRAPH_FIELDS.byKey.get(name).shape;
  // A chain has rules that span its nodes, and tests of its own.
  const wiring = ["entry", "nodes", "edges", "loops", "joins", "chain"];
  const source = fc.constantFrom(...NAMES.slice(0, 3));
  return fc.record({
    settings: settingsOf(GRAPH_FIELDS.list.filter((field) => !wiring.includes(field.key)), depth),
    nodes: fc.subarray(NAMES.slice(3), { maxLength: 2 })
      .chain((more) => fc.tuple(...[...NAMES.slice(0, 3), ...more].map((name) => nodeNamed(name, depth)))),
    entries: fc.uniqueArray(source, { maxLength: 2 }),
    edges: fc.array(fc.tuple(source, nonNull(part("edges").item, depth)), { maxLength: 4 }),
    loops: fc.array(fc.tuple(source, nonNull(part("loops").value, depth)), { maxLength: 2 }),
    join: fc.constantFrom(undefined, { mode: "any" }, { merge: code.second }, { groupMerges: { left: code.first } }),
  }).map(({ settings, nodes, entries, edges, loops, join }) => {
    const graph = accepted(settings, GRAPH_FIELDS, 0, ({ name, ...rest }) => new Graph(name, rest)).setEntry(
      ...entries,
    );
    for (const node of nodes) graph.addNode(node);
    for (const [from, { to, from: _, ...rest }] of edges) {
      // With a priority, an edge may be one that an earlier edge hides.
      if (to.length > 0) graph.addEdge(from, to, { ...rest, priority: rest.priority ?? 0 });
    }
    for (const [node, loop] of loops) graph.setLoop(node, loop);
    if (join) {
      graph.addNode("join", code.first).addEdge("a", "join", { group: "left", priority: 0 }).setJoin("join", join);
    }
    return graph;
  });
}
