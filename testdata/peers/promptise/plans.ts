/** Generates plans of graphs from Promptise's own list of settings, and builds and describes them as driver.py does. */
import * as fc from "fast-check";
import { z } from "zod";
import { BUILT_IN_TYPES } from "../../../lib/dialects/all.ts";
import { PREBUILT_MODULES } from "../../../lib/dialects/promptise/format/compatibility.ts";
import { END, functionNode, Graph } from "../../../mod.ts";
import { GraphNode } from "../../../lib/graph/node.ts";
import { text as anyText } from "../../arbitrary_graph.ts";

const code = {
  first: () => 1,
  second: () => 2,
  Shape: z.object({ n: z.int() }),
  fetch: functionNode("fetch", () => ({})),
};
const tools = { search: () => "found", look_up: () => "seen" };
export const options = { modules: { driver: code }, tools, onWarning: () => {} };

const NAMES = ["a", "2", "no", "ünï 名", "1e3"];
/** PyYAML writes these without quotes, though YAML 1.2 reads them as numbers. */
const NUMBER_LIKE = ["1e3", "1.5e3", "2E-4", "12e4567", "08540", "0o17", "-.5"];

const text = fc.oneof(
  { weight: 4, arbitrary: anyText.filter((it) => it.isWellFormed() && it !== "" && it !== "$secret") },
  fc.constantFrom(...NUMBER_LIKE, "y", "1_000", "0b11", "1:30", `${"long words ".repeat(20)}\n  and more `),
);
// Once it has seen a key with a backslash, the JSON.parse of V8 15.0 may take another escaped key for that one.
const key = text.filter((it) => !it.includes("\\"));
const mappingOf = (values) => fc.dictionary(key, values, { maxKeys: 3, noNullPrototype: true });
const data = fc.letrec((tie) => ({
  value: fc.oneof(
    { maxDepth: 2 },
    fc.oneof(text, fc.constantFrom(null, true, false, "", 0, -3, 0.25, 1e-7, 1.5e300, 2 ** 53 - 1)),
    fc.array(tie("value"), { maxLength: 2 }),
    mappingOf(tie("value")),
  ),
})).value;
const orNull = (values) => fc.option(values, { freq: 6 });
const target = fc.constantFrom(...NAMES, END);
const count = fc.constantFrom(1, 2, 6, 25);
const fraction = fc.constantFrom(0, 1e-7, 0.5, 1);
const reference = fc.constantFrom("driver:first", "driver:second");

const VALUES = [
  ["instructions planner_instructions system_prompt prompt_template result_marker", text],
  ["description", text.map((it) => `About ${it}`)],
  ["output_key target_key inherit_context_from", text],
  ["model_override", fc.constant("openai:gpt-5-mini")],
  ["transitions routes", mappingOf(target)],
  ["default_next on_fail on_deny", orNull(target)],
  ["on_pass on_approve on_timeout", target],
  ["metadata", mappingOf(data)],
  ["context_layers", mappingOf(count)],
  ["input_keys", fc.array(text, { maxLength: 2 })],
  ["tools", fc.subarray(Object.keys(tools))],
  ["tool_choice", fc.constantFrom("auto", "none", "required", "search")],
  ["tool_summary", orNull(fc.constantFrom("off", "names", "full"))],
  ["context_scope", fc.constantFrom("full", "ledger", "scoped", "auto")],
  ["merge_strategy", fc.constantFrom("dict", "concatenate", "custom")],
  ["reuse_results", fc.oneof(fc.boolean(), fc.constant(["search", "look_*"]))],
  ["output_schema", fc.constant("driver:Shape")],
  ["preprocessor postprocessor tool_selector merge_fn condition transform sandbox_factory count_tokens", reference],
  ["include_observations include_plan include_reflections validate_inputs deduplicate inherit_state", fc.boolean()],
  ["allow_repeat enabled", fc.boolean()],
  ["max_iterations max_tokens max_result_chars timeout", orNull(count)],
  ["auto_ledger_after max_subgoals max_steps exec_timeout after_tool_results", count],
  ["review_depth max_loop_iterations max_retries max_repairs max_tool_calls", fc.constantFrom(0, 1, 7)],
  ["quality_threshold keep_result_chars history_messages history_chars", fc.constantFrom(0, 2, 5)],
  ["temperature severity_threshold backoff_factor", fraction],
  ["entry_node answer_node", fc.constant("inner")],
  ["terminal_nodes", fc.subarray(["inner"])],
];

function valuesOf(key) {
  const [, values] = VALUES.find(([keys]) => keys.split(" ").includes(key)) ?? [];
  if (!values) throw new Error(`Teach the generator about Promptise's setting ${key}`);
  return values;
}

const some = (model, requiredKeys = []) => fc.record(model, { requiredKeys, noNullPrototype: true });

/** Plans of graphs, given what driver.py's `vocabulary` returns. */
export function plans(vocabulary, depth = 0) {
  const condition = fc.oneof(
    some({ ref: reference }, ["ref"]),
    ...vocabulary.conditions.map((kind) =>
      some({
        kind: fc.constant(kind),
        ...kind === "output" && { key: text, value: data },
        ...kind === "confidence" && { min_confidence: fraction },
      }, ["kind"])
    ),
  );
  const source = fc.constantFrom(...NAMES);
  const edge = {
    from: source,
    to: target,
    label: fc.oneof(fc.constant(""), text),
    priority: fc.integer({ min: -2, max: 2 }),
  };
  const loop = { node: source, exit_to: target, max_iterations: count };
  return some({
    name: text,
    mode: fc.constantFrom("static", "autonomous"),
    entry: orNull(source),
    nodes: fc.tuple(
      ...NAMES.map((name) => nodePlans(vocabulary, name, depth)),
      fc.subarray([{ name: "fetch", type: "ref", ref: "driver:fetch" }]),
    ).map((nodes) => nodes.flat()),
    edges: fc.array(some({ ...edge, condition }, Object.keys(edge)), { maxLength: 5 }),
    loops: fc.uniqueArray(some(loop, Object.keys(loop)), { maxLength: 2, selector: ({ node }) => node }),
  }, ["name", "entry", "nodes", "edges", "loops"]);
}

function nodePlans(vocabulary, name, depth) {
  const later = (make) => fc.constant(null).chain(make);
  const inner = (name) => later(() => nodePlans(vocabulary, name, depth + 1));
  const nested = {
    node: inner("inner"),
    nodes: fc.tuple(inner("inner"), inner("other")),
    branches: fc.tuple(some({ node: inner("inner"), overrides: mappingOf(data) }, ["node", "overrides"])),
    graph: later(() => plans(vocabulary, depth + 2)),
  };
  const compaction = some(Object.fromEntries(vocabulary.compaction.map((key) => [key, valuesOf(key)])));
  // Promptise cannot save a lack of flags. differences.ts has that case.
  const flags = fc.subarray(vocabulary.flags, { minLength: 1, maxLength: 4 });
  const types = Object.keys(vocabulary.types)
    .filter((type) => depth < 2 || Object.values(vocabulary.types[type]).every((kind) => !nested[kind]));
  return fc.constantFrom(...types).chain((type) => {
    const fields = Object.entries(vocabulary.types[type]);
    const model = fields.map(([key, kind]) => [key, { ...nested, compaction }[kind] ?? valuesOf(key)]);
    return some({ ...Object.fromEntries(model), flags }, fields.filter(([, kind]) => nested[kind]).map(([key]) => key))
      .map((plan) => ({ name, type, ...plan, ...plan.merge_strategy === "custom" && { merge_fn: "driver:first" } }));
  });
}

const camelCase = (key) => key.replace(/_(.)/g, (_, letter) => letter.toUpperCase());
const snakeCase = (key) => key.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`);
const mapEntries = (mapping, change) => Object.fromEntries(Object.entries(mapping).map(([key, it]) => change(key, it)));

function buildValue(key, value) {
  if (key === "tools") return Object.fromEntries(value.map((name) => [name, tools[name]]));
  if (key === "body_node" || key === "wrapped_node") return buildNode(value);
  if (key === "nodes" || key === "node_pool") return value.map(buildNode);
  if (key === "branches") return value.map((branch) => ({ ...branch, node: buildNode(branch.node) }));
  if (key === "subgraph") return buildGraph(value);
  if (key === "compaction") return buildSettings(value);
  return typeof value === "string" && value.startsWith("driver:") ? code[value.slice("driver:".length)] : value;
}

const buildSettings = (plan) => mapEntries(plan, (key, value) => [camelCase(key), buildValue(key, value)]);

function buildNode({ name, type, ...settings }) {
  return type === "ref" ? code.fetch : BUILT_IN_TYPES.find((it) => it.type === type)(name, buildSettings(settings));
}

export function buildGraph({ name, mode, entry, nodes, edges, loops }) {
  const graph = new Graph(name, { mode });
  for (const node of nodes) graph.addNode(buildNode(node));
  for (const { from, to, condition, ...rest } of edges) {
    const built = condition && buildSettings(condition);
    graph.addEdge(from, to, { ...rest, condition: built?.ref ?? built });
  }
  for (const { node, exit_to: exitTo, max_iterations: maxIterations } of loops) {
    // These are the edges of loopUntil, which would refuse one that an earlier edge hides.
    graph.addEdge(node, exitTo, { condition: code.first, label: "exit_loop", priority: 10 })
      .addEdge(node, node, { label: "loop", priority: 0 }).setLoop(node, { exitTo, maxIterations });
  }
  return entry === null ? graph : graph.setEntry(entry);
}

const REFERENCES = new Map(
  Object.entries({ driver: code, ...PREBUILT_MODULES })
    .flatMap(([module, values]) => Object.entries(values).map(([name, value]) => [value, `${module}:${name}`])),
);

/** Every value of a live graph that Promptise has too, defaults included. */
export function describe(graph, vocabulary) {
  function describeValue(value, key) {
    if (REFERENCES.has(value)) return REFERENCES.get(value);
    if (value instanceof Graph) return describe(value, vocabulary);
    if (value instanceof GraphNode) {
      const keys = [...Object.keys(vocabulary.types[value.type.type]), "flags"];
      const settings = keys.map((key) => [key, describeValue(value.settings[camelCase(key)], key)]);
      return { name: value.name, type: value.type.type, ...Object.fromEntries(settings) };
    }
    if (key === "tools") return value.map(({ name }) => name);
    if (key === "branches") return value.map((branch) => ({ ...branch, node: describeValue(branch.node) }));
    if (key === "nodes" || key === "node_pool") return value.map((node) => describeValue(node));
    const isGroup = value && (key === "compaction" || key === "condition");
    return isGroup ? mapEntries(value, (key, item) => [snakeCase(key), describeValue(item)]) : value;
  }
  const describeCondition = (condition) => {
    const described = describeValue(condition ?? null, "condition");
    return described?.kind ? { key: "", value: true, min_confidence: 0, ...described } : described;
  };
  return {
    name: graph.name,
    mode: graph.mode,
    entry: graph.entries[0] ?? null,
    nodes: describeValue([...graph.nodes.values()], "nodes"),
    edges: graph.edges.map((it) => [it.from, it.to, it.label ?? "", it.priority ?? 0, describeCondition(it.condition)]),
    loops: Object.fromEntries([...graph.loops].map(([name, loop]) => [name, [loop.maxIterations, loop.exitTo]])),
  };
}
