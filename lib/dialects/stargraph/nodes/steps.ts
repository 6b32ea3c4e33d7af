/** The `std.*` types that call no model. */
import { z } from "zod";
import { type Mapping, mappingOf, setKey } from "../../../base/mapping.ts";
import type { State } from "../../../base/types.ts";
import { defineNodeType, type NodeType, type NodeTypeInfo } from "../../../graph/node.ts";
import { setting } from "../../../graph/setting.ts";
import { fieldChangedBy } from "../../../graph/state.ts";
import { runCalls, toolboxOf } from "../../../model/tool_loop.ts";
import { combinedDenial, isDeniedByPerson } from "../../../nodes/approval/denial.ts";
import { runNestedGraph, updateOf } from "../../../nodes/nested.ts";
import { slotsOf, warnOfNearMiss } from "../../../nodes/template.ts";
import { asDeclared, readField, SHOWS_DENIAL, STD, writeFields } from "./base.ts";
import type { StdSubgraphSettings, StdTemplateSettings, StdToolSettings } from "./settings.gen.ts";
import { parseTemplate, renderTemplate, templateProblem } from "./template_text.ts";

function fieldMap(description: string): z.ZodDefault<z.ZodRecord<z.ZodString, z.ZodString>> {
  return z.record(z.string(), z.string()).default({}).describe(description);
}

/** For each key of the map, the value of the field that it names. */
function readFields(map: Readonly<Record<string, string>>, holder: { readonly state: State }): Mapping {
  return mappingOf(Object.keys(map), (key) => readField(holder, map[key]!));
}

/** Does nothing. It is a place for edges to meet or part. */
export const stdPassNode: NodeType<Record<never, never>> = defineNodeType({
  type: "std.pass",
  summary: "Does nothing",
  ...STD,
  run: () => ({}),
});

/** Whether a type is `std.pass`, or extends it with no behaviour of its own. */
export function doesNothing(type: NodeTypeInfo | undefined): boolean {
  return type?.run === stdPassNode.run;
}

/** Fills a text from the state. Writes the field that `out` names. */
export const stdTemplateNode: NodeType<StdTemplateSettings, "template" | "out"> = defineNodeType({
  type: "std.template",
  summary: "Fills a text from the state",
  settings: {
    template: z.string().describe("The text, with {field} for each value"),
    out: z.string().describe("The state field that receives the text"),
  },
  ...STD,
  derivesData: true,
  check({ template }) {
    const problem = typeof template === "string" ? templateProblem(template) : undefined;
    return problem && ["template", ...problem];
  },
  review({ settings: { template }, wiring, path }, warn) {
    const written = [...wiring.nodes.values()].flatMap(({ settings }) => settings.out ?? settings.outputKey ?? []);
    const fields = new Set([...Object.keys(wiring.graph.settings.state), ...written]);
    for (const { field } of typeof template === "string" ? slotsOf(parseTemplate(template)) : []) {
      if (!field.endsWith("_output")) warnOfNearMiss(field, fields, [...path, "template"], warn);
    }
  },
  run: (context) => {
    const { template, out } = context.settings;
    return writeFields(context, { [out]: renderTemplate(template, context) });
  },
});

/** Calls one tool with arguments from the state. Writes the field that `out` names. */
export const stdToolNode: NodeType<StdToolSettings, "tool"> = defineNodeType({
  type: "std.tool",
  summary: "Calls one tool with arguments from the state",
  settings: {
    tool: setting.tool().describe("The tool to call"),
    inputs: fieldMap("The state field for each argument"),
    static: z.record(z.string(), z.unknown()).default({}).describe("The fixed value of each other argument"),
    out: z.string().default("tool_result").describe("The state field that receives the result"),
  },
  ...STD,
  family: "tool",
  check({ inputs, static: fixed }) {
    const both = Object.keys(fixed).find((name) => Object.hasOwn(inputs, name));
    return both === undefined ? undefined : ["static", `The argument ${both} is also in inputs`, "Remove one"];
  },
  run: async (context) => {
    const { tool, inputs, out } = context.settings;
    const args = { ...context.settings.static, ...readFields(inputs, context) };
    const [answered] = await runCalls(context, [{ id: "call_0", name: tool.name, args }], {
      toolbox: toolboxOf(context, [tool]),
    });
    if (answered!.failed) return { error: answered!.text, denial: answered!.denial };
    return writeFields(context, { [out]: answered!.result ?? null });
  },
});

/** Runs a graph with a state of its own, passing fields in and out by name. */
export const stdSubgraphNode: NodeType<StdSubgraphSettings, "subgraph"> = defineNodeType({
  type: "std.subgraph",
  summary: "Runs a graph, passing fields in and out by name",
  settings: {
    inputs: fieldMap("For a field of the inner graph, the outer field that fills it. Others go by their own names"),
    outputs: fieldMap("For an outer field, the inner one that fills it. Empty returns the fields that both have"),
    maxSteps: z.int().min(1).max(10_000).nullable().default(null).describe("The most steps of the inner graph"),
    subgraph: setting.graph().describe("The graph to run"),
  },
  ...STD,
  ...SHOWS_DENIAL,
  async run(context) {
    const { settings: { subgraph, inputs, outputs, maxSteps }, state } = context;
    const inner = subgraph.settings.state;
    // A graph that declares no state works on all of this one's.
    const shares = Object.keys(inner).length === 0;
    const sameNamed = Object.keys(state).filter((name) => shares || (Object.hasOwn(inner, name) && state[name] !== ""));
    const given = { ...mappingOf(sameNamed, (name) => state[name]), ...readFields(inputs, context) };
    const run = await runNestedGraph(context, subgraph, { inputs: asDeclared(given, inner), maxSteps });

    const values = readFields(outputs, run);
    const accumulated = new Set<string>();
    const additions: State[] = [];
    for (const [outer, field] of Object.entries(outputs)) {
      // A field that accumulates must not get back what it gave.
      if (updateOf(context.graph, outer) === "overwrite" || given[field] !== state[outer]) continue;
      additions.push(...run.deltasFor(field, outer));
      accumulated.add(outer);
    }
    // Without `outputs`, each changed field comes back if the outer graph has it too.
    for (const [key, changes] of Object.keys(outputs).length > 0 ? [] : run.changes) {
      if (!shares && !Object.hasOwn(state, fieldChangedBy(key))) continue;
      if (key !== fieldChangedBy(key)) additions.push(...changes.map((change) => ({ [key]: change })));
      else if (updateOf(context.graph, key) === "overwrite") setKey(values, key, run.state[key]);
      else additions.push(...run.deltasFor(key));
    }
    const last = run.steps.findLast(({ node }) => !doesNothing(subgraph.nodes.get(node)?.type));
    // A no that leads only to nodes that do nothing, such as a halt, is not dealt with.
    const denial = combinedDenial([last && isDeniedByPerson(last) ? last.denial : undefined, run.denial]);
    const said = denial && run.steps.findLast((step) => step.denial)?.output?.verdict;
    const verdict = typeof said === "string" ? said : "denied";
    // An earlier verdict must not route a denial.
    if (denial && Object.hasOwn(state, "verdict")) values.verdict = verdict;
    const replaced = Object.fromEntries(Object.entries(values).filter(([name]) => !accumulated.has(name)));
    return {
      output: { fields: values, denied: denial !== undefined, ...denial && { verdict } },
      delta: [asDeclared(replaced, context.graph.settings.state), ...additions],
      denial,
    };
  },
});
