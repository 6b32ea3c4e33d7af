/** The tools, node types and components that a self-contained file carries in its code section. */
import { isMapping, type Mapping, mappingOf } from "../base/mapping.ts";
import { Graph } from "../graph/graph.ts";
import { isTool, type Tool, type Tools, toolsByName } from "../settings/tool.ts";
import type { CodecOptions } from "./catalog.ts";
import type { Carried, CodeSection, Need } from "./document.ts";
import type { Reader } from "./reader.ts";
import type { Saver } from "./saver.ts";
import { storedForms } from "./stand_ins.ts";

/** Each kind, with its key in the code section. */
const KEYS = { tool: "tools", node_type: "node_types", component: "components" } as const;
const KINDS = Object.keys(KEYS) as (keyof typeof KEYS)[];

export const CARRIED_KEYS: readonly string[] = [...Object.values(KEYS), "run_tools"];

/** The tools that a loaded graph's file offers to each run. They are kept outside, so that equal graphs stay equal. */
const carriedTools = new WeakMap<Graph, ReadonlyMap<string, Tool>>();

/** The host decides what the standard tools may reach, so a file need not carry them. */
const STANDARD_TOOL = /^std\./;

/** Leaves a gap for each of them, after the walk. Gives that part of the section. */
export function saveCarried(saver: Saver, options: CodecOptions, sectionKey: string): Carried {
  const runTools = new Map([...saver.root && carriedTools.get(saver.root) || [], ...options.tools]);
  const bound = saver.meaningsOf("tool");
  for (const [name, path] of saver.toolPaths) {
    if (bound.has(name) && (runTools.get(name) ?? bound.get(name)) !== bound.get(name)) {
      saver.fail(
        "duplicate",
        [`The node's tool ${name} is not the one in tools`, "Give a file only one of them"],
        ...path,
      );
    } else if (!bound.has(name) && !runTools.has(name) && !STANDARD_TOOL.test(name)) {
      saver.fail(
        "missing_tool",
        [`The tool ${name} cannot be carried, as it was not given`, "Pass it in tools"],
        ...path,
      );
    }
  }
  const found = {
    tools: new Map([...bound, ...runTools]),
    node_types: saver.meaningsOf("node type"),
    components: saver.meaningsOf("component type"),
  };
  const carried: Mapping = {};
  for (const [key, values] of Object.entries(found).filter(([, values]) => values.size > 0)) {
    const names = [...values.keys()].sort();
    carried[key] = mappingOf(names, (name) => saver.live(values.get(name) as object, false, sectionKey, key, name));
  }
  return runTools.size > 0 ? { ...carried, run_tools: [...runTools.keys()] } : carried;
}

/** Reads that part of the section. What it holds, the document no longer needs from outside. */
export function readCarried(reader: Reader, section: Mapping): Carried {
  const carried: Mapping = {};
  for (const kind of KINDS.filter((kind) => section[KEYS[kind]] !== undefined)) {
    const key = KEYS[kind];
    const stored = section[key];
    if (!isMapping(stored)) {
      reader.expected("a mapping of names", stored, key);
      continue;
    }
    carried[key] = mappingOf(
      Object.keys(stored),
      (name) => reader.below([key, name], () => readAnyCode(reader, stored[name])),
    );
  }
  const outside = reader.needs.filter((need) => !isCarried(need, carried));
  reader.needs.length = 0;
  for (const need of outside) reader.needs.push(need);
  if (section.run_tools === undefined) return carried;
  const names = Array.isArray(section.run_tools) ? section.run_tools.map(String) : undefined;
  if (!names?.every((name) => Object.hasOwn(carried.tools ?? {}, name))) {
    reader.expected("a list of the tools that the file carries", section.run_tools, "run_tools");
  }
  return { ...carried, run_tools: names ?? [] };
}

/** Notes the need for code whose kind is not known yet, and gives it as saving would write it. */
export function readAnyCode(reader: Reader, stored: unknown): unknown {
  return storedForms.get(reader.code(stored, "any") as object) ?? stored;
}

export function isCarried({ kind, wanted, name }: Need, section: Carried | undefined): boolean {
  return Object.hasOwn(section?.[KEYS[(wanted ?? kind) as keyof typeof KEYS]] ?? {}, name);
}

export function carriesAny(section: CodeSection | undefined): boolean {
  return Object.values(KEYS).some((key) => section?.[key] !== undefined);
}

export type Supplied = Pick<CodecOptions, "tools" | "nodeTypes" | "components">;

/** What the file carries, beside what the caller gave. Of two with one name, the caller's is used. */
export function withCarried(
  options: Supplied,
  section: CodeSection,
  valueAt: (key: string, name: string) => unknown,
): Supplied {
  const merged = <T>(key: (typeof KEYS)[keyof typeof KEYS], given: ReadonlyMap<string, T>): Map<string, T> =>
    new Map([...Object.keys(section[key] ?? {}).map((name) => [name, valueAt(key, name) as T] as const), ...given]);
  return {
    tools: merged("tools", options.tools),
    nodeTypes: merged("node_types", options.nodeTypes),
    components: merged("components", options.components),
  };
}

/** Whether a carried value is what its key in the section says. */
export function fitsKey(key: string, value: unknown): boolean {
  return key === KEYS.tool ? isTool(value) : (key === KEYS.component ? "create" : "declared") in Object(value);
}

/** Has each run of a loaded graph start with the tools that were given when it was saved. */
export function keepRunTools(
  loaded: unknown,
  { run_tools: names }: CodeSection,
  tools: ReadonlyMap<string, Tool>,
): void {
  if (names && loaded instanceof Graph) {
    carriedTools.set(loaded, new Map(names.map((name) => [name, tools.get(name)!])));
  }
}

/** A run's tools, with those that the graph's file offers. */
export function toolsForRun(graph: Graph, given: Tools | undefined): ReadonlyMap<string, Tool> {
  return new Map([...carriedTools.get(graph) ?? [], ...toolsByName(given)]);
}
