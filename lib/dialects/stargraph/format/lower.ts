/** The one lowering of authoring YAML and IR. */
import { byOption, hintFor, type Issue, issueOf, type Path, type Reason } from "../../../base/issues.ts";
import { isMapping, mappingOf, sameData } from "../../../base/mapping.ts";
import type { Catalog } from "../../../codec/catalog.ts";
import type { CodeSection, EdgeDocument, GraphDocument, NodeDocument } from "../../../codec/document.ts";
import { Reader } from "../../../codec/reader.ts";
import { header } from "../../../codec/version.ts";
import { GRAPH_FIELDS } from "../../../graph/graph_settings.ts";
import { extendsType } from "../../../graph/node.ts";
import type { Lower, Lowered, LoweringContext } from "../../dialect.ts";
import { stdSubgraphNode } from "../nodes/steps.ts";
import { advise } from "./advice.ts";
import { isBlank } from "./common.ts";
import type { Draft } from "./draft.ts";
import { edgesOf, ruleLine, rulesByNode } from "./edges.ts";
import { readIr } from "./ir.ts";
import { KINDS } from "./kinds.ts";
import { mount, type MountedNode } from "./mount.ts";
import { lowerNode, type Surroundings, unknownSetting } from "./node.ts";
import { readShortForm } from "./short_form.ts";
import { checkAgainstClass, stateOf } from "./state.ts";

const DEFAULT_NAME = GRAPH_FIELDS.byKey.get("name")!.plainDefault;

export const lowerAuthoring: Lower = (source, context) => {
  const reader = new Reader(context);
  return lower(readShortForm(source, reader, context.base), reader, context);
};

export const lowerIr: Lower = (source, context) => {
  const reader = new Reader(context);
  return lower(readIr(source, reader), reader, context);
};

async function lower(draft: Draft, reader: Reader, context: LoweringContext): Promise<Lowered> {
  const names = [...draft.places.keys()];
  const around: Surroundings = { context, reader, places: draft.places, rules: rulesByNode(draft, reader) };
  const nodes: MountedNode[] = [];
  for (const node of draft.nodes) {
    const lowered = lowerNode(node, around);
    nodes.push(node.kind === "subgraph" ? await mount(lowered, around) : lowered);
  }
  const { stateClass } = draft;
  if (stateClass !== undefined) {
    checkAgainstClass(context.states?.get(stateClass), draft, nodes, reader);
  }
  const state = stateClass ?? stateOf(draft, nodes, reader);
  const document = header();
  if (draft.name !== DEFAULT_NAME) document.name = draft.name;
  document.mode = "static";
  if (draft.model !== undefined) document.model = draft.model as string;
  // A type that is not known yet might route by its output.
  if (nodes.some(({ type }) => type?.routesByOutput ?? true)) document.route_by_output = false;
  if (!isBlank(state)) document.state = state as NonNullable<GraphDocument["state"]>;
  document.entry = names[0] ?? [];
  document.nodes = mappingOf(names, (_, index) => nodes[index]!.settings) as Record<string, NodeDocument>;
  document.edges = edgesOf(nodes, around);
  advise(nodes, state, around);
  for (const { included, settings } of nodes) {
    if (included && draft.model) giveModel(settings.subgraph as GraphDocument, document.model!, context);
  }
  const code = codeSectionOf(nodes, reader);
  if (code) document.code = code;
  return {
    document,
    // A placeholder among the defaults is a need, which only a full reading lists.
    uncheckedNodes: reader.needs.length === 0 ? draft.places : undefined,
    issues: reader.issues,
    warnings: reader.warnings,
    toSource: sourceFinder(draft, nodes, document.edges, context),
    ruleLines: () => draft.rules.map(ruleLine),
  };
}

/** Gives the outer graph's model to a mounted one that names none, and to those in it. */
function giveModel(graph: GraphDocument, model: string, catalog: Catalog): void {
  if (!isMapping(graph) || graph.model !== undefined) return;
  graph.model = model;
  for (const { type, subgraph } of Object.values(graph.nodes ?? {})) {
    if (extendsType(catalog.nodeTypes.get(type), stdSubgraphNode)) giveModel(subgraph as GraphDocument, model, catalog);
  }
}

/** A document has one section of serialized code, so it takes that of the graphs that it mounts. */
function codeSectionOf(nodes: readonly MountedNode[], reader: Reader): CodeSection | undefined {
  let section: CodeSection | undefined;
  for (const { included, draft } of nodes) {
    if (!included?.code || sameData(section ??= included.code, included.code)) continue;
    const reason: Reason = [
      "Only one mounted file may hold serialized code",
      "Save this one with references to its functions",
    ];
    reader.fail("invalid_value", reason, ...draft.path, "spec");
  }
  return section;
}

function sourceFinder(
  draft: Draft,
  nodes: readonly MountedNode[],
  edges: readonly EdgeDocument[],
  catalog: Catalog,
): Lowered["toSource"] {
  let rules: Map<unknown, Path> | undefined;
  const nodeNamed = (name: unknown): MountedNode | undefined => nodes[draft.places.get(name as string)!];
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
    if (section === "edges" && typeof name === "number") {
      rules ??= new Map(draft.rules.map(({ id, path }) => [id, path]));
      return at(...rules.get(edges[name]!.label) ?? nodeNamed(edges[name]!.from)!.draft.path);
    }
    const node = section === "nodes" ? nodeNamed(name) : undefined;
    if (!node) return issue;
    const { kind, path, configPath, config } = node.draft;
    if (key === undefined) return at(...path);
    if (key === "subgraph" && node.included) return node.included.place([at(...rest)])[0]!;
    if (key === "type" && issue.code === "unknown_type") {
      const hint = hintFor(kind!, [...KINDS.keys(), ...catalog.nodeTypes.keys()]);
      return issueOf(issue.code, [...path, "kind"], [`Unknown kind ${kind}`, issue.fix, {
        ...hint,
        ...byOption("nodeTypes", kind),
      }]);
    }
    if (issue.code === "unknown_key" && rest.length === 0 && KINDS.has(kind!)) {
      return issueOf(issue.code, [...configPath, key], unknownSetting(String(key), KINDS.get(kind!)!));
    }
    if (key === "type") return at(...path, "kind");
    if (key === "config" && node.settings.config !== config.config) return at(...configPath, ...rest);
    return at(...configPath, key === "model_override" && "model" in config ? "model" : key, ...rest);
  };
}
