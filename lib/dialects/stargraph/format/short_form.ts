/** Reads authoring YAML: `id`, `state`, `nodes`, `routes` and `lm`. */
import { basename, extname } from "node:path";
import { z } from "zod";
import { pathOf } from "../../../base/files/paths.ts";
import { hintFor, type Path } from "../../../base/issues.ts";
import { isEmpty, isMapping, type Mapping } from "../../../base/mapping.ts";
import { normalizeWords } from "../../../base/words.ts";
import type { Reader } from "../../../codec/reader.ts";
import type { FieldType } from "../../../graph/state.ts";
import { fieldsOf, type Shape, shapeOf } from "../../../settings/shape.ts";
import { PYTHON_TYPES } from "../nodes/signature.ts";
import {
  checkFieldName,
  checkKeys,
  checkName,
  type Draft,
  type DraftField,
  type DraftNode,
  kindOf,
  mappingAt,
  MEANS_DONE,
  modelOf,
  type Rule,
  textAt,
  typeAt,
} from "./draft.ts";

const DONE = "done";
const OTHERWISE = "*";

/** The keys of a state field. Its `type` and `default` are checked separately. */
export const FIELD = fieldsOf({
  type: z.unknown().optional(),
  route: z.boolean().optional(),
  default: z.unknown().optional(),
  description: z.string().optional(),
});
const DEFAULT_SHAPES: Readonly<Partial<Record<FieldType, Shape>>> = {
  string: shapeOf(z.string()),
  integer: shapeOf(z.int("Expected a whole number. Change the default, or make the type float")),
  number: shapeOf(z.number()),
  boolean: shapeOf(z.boolean()),
  list: shapeOf(z.array(z.unknown())),
  map: shapeOf(z.record(z.string(), z.unknown())),
};

export function readShortForm(source: Mapping, reader: Reader): Draft {
  checkKeys(reader, source, ["id", "state", "nodes", "routes", "lm"]);
  const state = mappingAt(reader, source.state, "a mapping of fields, such as {question: str}", "state");
  const fields = new Map(Object.entries(state).map(([name, field]) => [name, readField(reader, name, field)]));
  if (isEmpty(source.nodes)) {
    reader.fail("missing_key", ["A graph needs nodes", "Add one, such as answer: {kind: reason}"], "nodes");
  }
  const given = mappingAt(reader, source.nodes, "a mapping from each node's name to it", "nodes");
  const nodes = new Map(Object.keys(given).map((name) => [name, readDraftNode(reader, name, given[name])]));
  const [name, model] = [readName(reader, source.id), modelOf(reader, source.lm)];
  return { name, model, fields, nodes, rules: readRoutes(reader, source.routes, { fields, nodes }), haltsFirst: false };
}

function readName(reader: Reader, id: unknown): string {
  if (id === undefined || id === null) {
    const file = reader.options.base;
    const path = file?.protocol === "file:" && !file.href.endsWith("/") ? pathOf(file) : "authored";
    return basename(path, extname(path));
  }
  const name = textAt(reader, id, "a name such as research-bot", "id");
  if (name !== undefined) checkName(reader, name, ["id"]);
  return name ?? "";
}

/** A field that is wrong takes any value, so that its one mistake is reported once. */
function readField(reader: Reader, name: string, field: unknown): DraftField {
  const path = ["state", name];
  checkFieldName(reader, name, path);
  if (typeof field === "string") return { type: typeAt(reader, field, PYTHON_TYPES, path), routed: false, path };
  if (!isMapping(field)) {
    reader.expected("a type such as str, or a mapping of type, route and default", field, ...path);
    return { type: "any", routed: true, path };
  }
  const given = reader.below(path, () => reader.settings(FIELD, { ...field, type: undefined, default: undefined }));
  const type = typeAt(reader, field.type ?? "str", PYTHON_TYPES, [...path, "type"]);
  const shape = (field.default ?? null) === null ? undefined : DEFAULT_SHAPES[type];
  const issuesBefore = reader.issues.length;
  if (shape) reader.below(path, () => reader.at("default", shape, field.default));
  return {
    type,
    default: shape && reader.issues.length === issuesBefore ? field.default : undefined,
    description: given.description && field.description,
    routed: (field.route ?? null) !== null && given.route !== false,
    path,
  };
}

function readDraftNode(reader: Reader, name: string, node: unknown): DraftNode {
  const path = ["nodes", name];
  checkName(reader, name, path);
  if (!isMapping(node)) {
    reader.expected(`a mapping such as {kind: ${typeof node === "string" ? node : "reason"}}`, node, ...path);
    return { name, kind: undefined, config: {}, path, configPath: path };
  }
  const { kind: _, spec, ...config } = node;
  return { name, kind: kindOf(reader, node, path), config, spec, path, configPath: path };
}

function readRoutes(reader: Reader, routes: unknown, { fields, nodes }: Pick<Draft, "fields" | "nodes">): Rule[] {
  const rules: Rule[] = [];
  const add = (node: string, verdict: string | undefined, given: unknown, path: Path): void => {
    const target = textAt(reader, given, "a node's name, or done", ...path);
    if (target === undefined) return;
    if (target === DONE && nodes.has(DONE)) {
      reader.fail("invalid_value", ["done ends the run, but a node also has that name", "Rename the node"], ...path);
    } else if (target !== DONE && !nodes.has(target)) {
      const fix = MEANS_DONE.test(target) ? "To end the run, write done" : hintFor(target, nodes);
      reader.fail("missing_target", [`No node is named ${target}`, fix], ...path);
    } else if (nodes.has(node)) {
      const id = verdict === undefined ? `r-${node}` : `r-${node}-${verdict}`;
      const when = verdict === undefined ? undefined : { verdict };
      rules.push({ id, node, when, target: target === DONE ? undefined : target, reason: `${node} complete`, path });
    }
  };
  for (
    const [node, route] of Object.entries(mappingAt(reader, routes, "a mapping from a node to its route", "routes"))
  ) {
    const path = ["routes", node];
    if (!nodes.has(node)) reader.fail("unknown_key", [`No node is named ${node}`, hintFor(node, nodes)], ...path);
    if (!isMapping(route)) {
      add(node, undefined, route, path);
      continue;
    }
    if (!fields.get("verdict")?.routed) {
      const fix = "Declare it in state as verdict: {type: str, route: true}";
      reader.fail("missing_key", [`The routes of ${node} test verdict`, fix], ...path);
    }
    const seen = new Set<string>();
    for (const verdict of Object.keys(route)) {
      if (seen.has(normalizeWords(verdict))) {
        reader.fail("duplicate", [`Case is ignored, so ${verdict} is routed twice`, "Remove one"], ...path, verdict);
      }
      seen.add(normalizeWords(verdict));
      add(node, verdict === OTHERWISE ? undefined : verdict, route[verdict], [...path, verdict]);
    }
  }
  return rules;
}
