/** Stargraph: authoring YAML, hand-written IR, and the `std.*` types that both are lowered to. */
import * as types from "./mod.ts";
import { once } from "../../base/async.ts";
import { isMapping, type Mapping } from "../../base/mapping.ts";
import type { Dialect } from "../dialect.ts";

const lowering = once(() => import("./format/lower.ts"));
const COMMON = { nodesKey: "nodes", label: "authoring", fallsThrough: true };

export const stargraph: Dialect<{ reads: "ir" | "authoring"; writes: never; settings: never }> = {
  title: "Types behind the authoring kinds",
  nodeTypes: Object.values(types),
  formats: {
    ir: { ...COMMON, detect: (source) => "ir_version" in source, lower: async () => (await lowering()).lowerIr },
    authoring: {
      ...COMMON,
      detect: isAuthoring,
      lower: async () => (await lowering()).lowerAuthoring,
      schema: async () => (await import("./format/schema.ts")).authoringSchema,
    },
  },
  generatedLabel: /^r-/,
  command: {
    // The documents that a search could not read.
    toolWarnings: ({ name, result }) =>
      name === "search" && isMapping(result) && Array.isArray(result.warnings) ? result.warnings : [],
    rules: {
      flag: "show-clips",
      help: "Also list each routing rule in CLIPS notation, as comments at the end",
      none: "Only authoring files and IR have rules to show",
    },
    examples: {
      compile: [["See which rule takes each route", "compile research-bot.yaml --show-clips"]],
      new: [
        ["Write research-bot.yaml", "new research-bot"],
        ["Write a bundle into a folder of your choice", "new rag-qa --dest agents/handbook"],
      ],
    },
    scaffolds: async () => (await import("./scaffolds/mod.ts")).SCAFFOLDS,
  },
};

function isAuthoring(source: Mapping): boolean {
  if ("version" in source || "graph" in source) return false;
  if ("id" in source || "routes" in source || "lm" in source) return true;
  return isMapping(source.nodes) && Object.values(source.nodes).some((node) => isMapping(node) && "kind" in node);
}
