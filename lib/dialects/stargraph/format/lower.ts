/** The one lowering of authoring YAML and IR. */
import { byOption, hintFor, type Issue, issueOf, type Path } from "../../../base/issues.ts";
import { isDeepEqual, isMapping, type Mapping, mappingOf } from "../../../base/mapping.ts";
import { END } from "../../../base/types.ts";
import type { Catalog } from "../../../codec/catalog.ts";
import type { CodeSection, EdgeDocument, GraphDocument } from "../../../codec/document.ts";
import { escaped } from "../../../codec/markers.ts";
import { Reader } from "../../../codec/reader.ts";
import { FORMAT_VERSION } from "../../../codec/version.ts";
import { extendsType } from "../../../graph/node.ts";
import type { Lower, Lowered, LoweringContext } from "../../dialect.ts";
import { stdSubgraphNode } from "../nodes/steps.ts";
import { advise } from "./advice.ts";
import type { Draft } from "./draft.ts";
import { edgesOf, ruleLine, rulesByNode } from "./edges.ts";
import { readIr } from "./ir.ts";
import { KINDS } from "./kinds.ts";
import { mount } from "./mount.ts";
import { type LoweredNode, type Lowering, lowerNode, unknownSetting } from "./node.ts";
import { readShortForm } from "./short_form.ts";
import { stateOf } from "./state.ts";

export const lowerAuthoring: Lower = (source, context) => lower(readShortForm, source, context);
export const lowerIr: Lower = (source, context) => lower(readIr, source, context);

async function lower(read: typeof readIr, source: Mapping, context: LoweringContext): Promise<Lowered> {
  const reader = new Reader(context);
  const draft = read(source, reader);
  const names = [...draft.nodes.keys()];
  const indexes = new Map(names.map((name, index) => [name, index]));
  const lowering: Lowering = { context, reader, indexes, rules: rulesByNode(draft, reader) };
  const nodes: LoweredNode[] = [];
  for (const node of draft.nodes.values()) {
    const lowered = lowerNode(node, lowering);
    nodes.push(node.kind === "subgraph" ? await mount(lowered, lowering) : lowered);
  }
  const state = stateOf(draft, nodes, lowering);
  const edges = nodes.flatMap((node, at) => edgesOf(node, lowering.rules[at]!, names[at + 1] ?? END, lowering));
  advise(nodes, state, lowering);
  for (const { included, settings } of nodes) {
    if (included && draft.model) giveModel(settings.subgraph as GraphDocument, draft.model as string, context);
  }
  const document = {
    version: FORMAT_VERSION,
    name: draft.name,
    mode: "static",
    model: draft.model,
    // A type that is not known yet might route by its output.
    route_by_output: !nodes.some(({ type }) => type?.routesByOutput ?? true),
    state,
    entry: names[0],
    nodes: escaped(mappingOf(names, (_, index) => nodes[index]!.settings)),
    edges,
    code: codeSectionOf(nodes, reader),
  } as GraphDocument;
  const toSource = sourceFinder(draft, (name) => nodes[indexes.get(name as string)!], edges, context);
  return {
    document,
    issues: reader.issues,
    warnings: reader.warnings,
    toSource,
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
function codeSectionOf(nodes: readonly LoweredNode[], reader: Reader): CodeSection | undefined {
  let section: CodeSection | undefined;
  for (const { included, draft } of nodes) {
    if (!included?.code || isDeepEqual(section ??= included.code, included.code)) continue;
    const fix = "Save this one with references to its functions";
    reader.fail("invalid_value", ["Only one mounted file may hold serialized code", fix], ...draft.path, "spec");
  }
  return section;
}

/** Returns the function that moves an issue from the native document to the author's file. */
function sourceFinder(
  draft: Draft,
  nodeNamed: (name: unknown) => LoweredNode | undefined,
  edges: readonly EdgeDocument[],
  catalog: Catalog,
): Lowered["toSource"] {
  let rules: Map<unknown, Path> | undefined;
  return (issue): Issue => {
    const [section, name, key, ...rest] = issue.path;
    const at = (...path: Path): Issue => ({ ...issue, path });
    if (section === "state" && draft.stateClass !== undefined) return at("state_class");
    if (section === "state") return at(...draft.fields.get(name as string)?.path ?? ["state"], ...issue.path.slice(2));
    if (section === "model") return at("lm", "model");
    if (section === "code") {
      return at(...[...draft.nodes.values()].find(({ name }) => nodeNamed(name)!.included?.code)!.path, "spec");
    }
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
      const details = {
        ...hintFor(kind!, [...KINDS.keys(), ...catalog.nodeTypes.keys()]),
        ...byOption("nodeTypes", kind),
      };
      return issueOf(issue.code, [...path, "kind"], [`Unknown kind ${kind}`, issue.fix, details]);
    }
    // For a setting that exists, the unknown key is a field in its text.
    const isUnknown = issue.code === "unknown_key" && rest.length === 0 &&
      !node.type?.fields.byFileKey.has(String(key));
    if (isUnknown && KINDS.has(kind!)) {
      return issueOf(issue.code, [...configPath, key], unknownSetting(String(key), KINDS.get(kind!)!));
    }
    if (key === "type") return at(...path, "kind");
    if (key === "config" && node.settings.config !== config.config) return at(...configPath, ...rest);
    return at(...configPath, key === "model_override" && "model" in config ? "model" : key, ...rest);
  };
}
