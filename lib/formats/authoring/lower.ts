/** The front ends of authoring YAML and Stargraph IR, which share one lowering. */
import { FORMAT_VERSION } from "../../codec/version.ts";
import { type Issue, type Path, suggest } from "../../graph/issues.ts";
import { isMapping, type Mapping, mappingOf, sameData } from "../../graph/mapping.ts";
import type { FrontEnd, Lowered, LoweringContext } from "../dialect.ts";
import { Checker, type Draft } from "./draft.ts";
import { edgesOf, ruleLine, rulesByNode } from "./edges.ts";
import { readIr } from "./ir.ts";
import { KINDS } from "./kinds.ts";
import { mount, type MountedNode } from "./mount.ts";
import { lowerNode, type Surroundings } from "./node.ts";
import { readShortForm } from "./short_form.ts";
import { checkAgainstClass, stateOf } from "./state.ts";

export const lowerAuthoring: FrontEnd = (source, context) => {
  const checker = new Checker(context.catalog, context.untyped);
  return lower(readShortForm(source, checker, context.base), checker, context);
};

export const lowerIr: FrontEnd = (source, context) => {
  const checker = new Checker(context.catalog, context.untyped);
  return lower(readIr(source, checker), checker, context);
};

async function lower(draft: Draft, checker: Checker, context: LoweringContext): Promise<Lowered> {
  const names = draft.nodes.map(({ name }) => name);
  const around: Surroundings = { ...context, checker, names: new Set(names), rulesOf: rulesByNode(draft, checker) };
  const nodes: MountedNode[] = [];
  for (const node of draft.nodes) {
    const lowered = lowerNode(node, around);
    nodes.push(node.kind === "subgraph" ? await mount(lowered, around) : lowered);
  }
  const { stateClass } = draft;
  if (stateClass !== undefined) {
    checkAgainstClass(context.catalog.states?.get(stateClass), draft, nodes, checker);
  }
  const document: Mapping = { version: FORMAT_VERSION, name: draft.name, mode: "static" };
  if (nodes.some(({ settings }) => routesByOutput(settings, context))) document.route_by_output = false;
  document.state = stateClass ?? stateOf(draft, nodes, checker);
  document.entry = names[0] ?? [];
  document.nodes = mappingOf(names, (_, index) => nodes[index]!.settings);
  document.edges = edgesOf(nodes, around);
  if (draft.model !== undefined) giveModel(document, draft.model);
  const code = codeSectionOf(nodes, checker);
  if (code) document.code = code;
  return {
    document,
    issues: checker.issues,
    warnings: checker.warnings,
    authored: true,
    restate: restater(draft, nodes, context),
    ruleLines: () => draft.rules.map(ruleLine),
  };
}

/** Gives the model to a graph, and to those mounted in it that name none. */
function giveModel(graph: Mapping, model: unknown): void {
  if (graph.model !== undefined) return;
  graph.model = model;
  for (const { type, subgraph } of Object.values(graph.nodes ?? {}) as Mapping[]) {
    if (type === "std.subgraph" && isMapping(subgraph)) giveModel(subgraph, model);
  }
}

/** A type that is not known yet might. */
function routesByOutput({ type }: Mapping, { catalog }: LoweringContext): boolean {
  return catalog.nodeTypes.get(type as string)?.routesByOutput ?? true;
}

/** A document has one section of serialized code, so it takes that of the graphs that it mounts. */
function codeSectionOf(nodes: readonly MountedNode[], checker: Checker): Mapping | undefined {
  let section: Mapping | undefined;
  for (const { included, draft } of nodes) {
    if (!included?.code || sameData(section ??= included.code, included.code)) continue;
    const message = "Only one mounted file may hold serialized code. Save this one with references to its functions";
    checker.fail("invalid_value", message, ...draft.path, "spec");
  }
  return section;
}

function restater(draft: Draft, nodes: readonly MountedNode[], { catalog }: LoweringContext): Lowered["restate"] {
  let byName: Map<unknown, MountedNode> | undefined;
  return (issue): Issue => {
    const [section, name, key, ...rest] = issue.path;
    const at = (...path: Path): Issue => ({ ...issue, path });
    if (section === "state") {
      return draft.stateClass === undefined
        ? at(...draft.fields.get(name as string)?.path ?? ["state"], ...issue.path.slice(2))
        : at("state_class");
    }
    if (section === "model") return at("lm", "model");
    if (section === "code") return at(...nodes.find(({ included }) => included?.code)!.draft.path, "spec");
    byName ??= new Map(nodes.map((node) => [node.draft.name, node]));
    const node = section === "nodes" ? byName.get(name) : undefined;
    if (!node) return issue;
    const { kind, path, configPath, config } = node.draft;
    if (key === undefined) return at(...path);
    if (key === "subgraph" && node.included) return node.included.place([at(...rest)])[0]!;
    if (key === "type" && issue.code === "unknown_type") {
      const near = suggest(kind!, [...KINDS.keys(), ...catalog.nodeTypes.keys()]);
      return { ...at(...path, "kind"), message: `Unknown kind ${kind}. Pass your own in nodeTypes${near}` };
    }
    if (key === "type") return at(...path, "kind");
    if (key === "config" && node.settings.config !== config.config) return at(...configPath, ...rest);
    return at(...configPath, key === "model_override" && "model" in config ? "model" : key, ...rest);
  };
}
