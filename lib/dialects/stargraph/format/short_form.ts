/** Reads authoring YAML: `id`, `state`, `nodes`, `routes` and `lm`. */
import { basename, extname } from "node:path";
import { z } from "zod";
import { pathOf } from "../../../base/files/paths.ts";
import { hintFor, type Path, type Reason } from "../../../base/issues.ts";
import { isMapping, type Mapping, setKey } from "../../../base/mapping.ts";
import { foldWords } from "../../../base/verdict.ts";
import { textOf } from "../../../codec/bare.ts";
import type { Reader } from "../../../codec/reader.ts";
import type { FieldType } from "../../../graph/state.ts";
import { fieldsOf, type Shape, shapeOf } from "../../../settings/shape.ts";
import { PYTHON_TYPES } from "../nodes/signature.ts";
import { checkFieldName, checkKeys, checkName, isBlank, kindOf, MEANS_DONE, modelOf } from "./common.ts";
import { type Draft, type DraftField, type DraftNode, placesOf, type Rule } from "./draft.ts";

const KEYS = ["id", "state", "nodes", "routes", "lm"];
const DONE = "done";
const OTHERWISE = "*";

export const FIELD = fieldsOf({
  type: z.string().optional(),
  route: z.boolean().optional(),
  default: z.unknown().optional(),
  description: z.string().optional(),
});
const TYPE_NAME = shapeOf(z.enum([...PYTHON_TYPES.keys()]));
const DEFAULTS: Readonly<Partial<Record<FieldType, Shape>>> = {
  string: shapeOf(z.string()),
  integer: shapeOf(z.int("Expected a whole number. Change the default, or make the type float")),
  number: shapeOf(z.number()),
  boolean: shapeOf(z.boolean()),
  list: shapeOf(z.array(z.unknown())),
  map: shapeOf(z.record(z.string(), z.unknown())),
};

export function readShortForm(source: Mapping, reader: Reader, file: URL | undefined): Draft {
  checkKeys(reader, source, KEYS);
  const fields = fieldsIn(source.state, reader);
  const nodes = nodesIn(source.nodes, reader);
  const places = placesOf(nodes);
  return {
    name: nameOf(source.id, reader, file),
    model: modelOf(reader, source.lm),
    fields,
    nodes,
    places,
    rules: rulesIn(source.routes, reader, { fields, names: places }),
    haltsFirst: false,
  };
}

function nameOf(id: unknown, reader: Reader, file: URL | undefined): string {
  if (id === undefined || id === null) {
    const path = file?.protocol === "file:" && !file.href.endsWith("/") ? pathOf(file) : "authored";
    return basename(path, extname(path));
  }
  const name = textOf(id) ?? reader.expected("a name such as research-bot", id, ["id"]);
  if (name !== undefined) checkName(reader, name, ["id"]);
  return name ?? "";
}

function fieldsIn(state: unknown, reader: Reader): Map<string, DraftField> {
  const fields = new Map<string, DraftField>();
  if (isMapping(state)) {
    for (const name of Object.keys(state)) {
      const path = ["state", name];
      checkFieldName(reader, name, path);
      fields.set(name, fieldOf(state[name], reader, path));
    }
  } else if (!isBlank(state)) reader.expected("a mapping of fields, such as {question: str}", state, ["state"]);
  return fields;
}

/** A field that is wrong takes any value, so that its one mistake is reported once. */
function fieldOf(field: unknown, reader: Reader, path: Path): DraftField {
  if (typeof field === "string") return { type: typeOf(field, reader, path), routed: false, path };
  if (!isMapping(field)) {
    reader.expected("a type such as str, or a mapping of type, route and default", field, path);
    return { type: "any", routed: true, path };
  }
  const given = reader.below(path, () => reader.settings(FIELD, { ...field, default: undefined }, {}));
  const type = typeOf(given.type as string | undefined ?? "str", reader, [...path, "type"]);
  const shape = field.default === undefined || field.default === null ? undefined : DEFAULTS[type];
  return {
    type,
    default: shape && reader.value(shape, field.default, [...path, "default"]),
    description: given.description,
    routed: "route" in given && given.route !== false,
    path,
  };
}

function typeOf(name: string, reader: Reader, path: Path): FieldType {
  return PYTHON_TYPES.get(name) ?? reader.value(TYPE_NAME, name, path) as undefined ?? "any";
}

function nodesIn(nodes: unknown, reader: Reader): DraftNode[] {
  const names = isMapping(nodes) ? Object.keys(nodes) : [];
  if (names.length === 0 && isBlank(nodes)) {
    return reader.fail("missing_key", ["A graph needs nodes", "Add one, such as answer: {kind: reason}"], "nodes") ??
      [];
  }
  if (!isMapping(nodes)) return reader.expected("a mapping from each node's name to it", nodes, ["nodes"]) ?? [];
  return names.map((name) => {
    const node = nodes[name];
    const path = ["nodes", name];
    checkName(reader, name, path);
    if (!isMapping(node)) {
      reader.expected(`a mapping such as {kind: ${typeof node === "string" ? node : "reason"}}`, node, path);
      return { name, kind: undefined, config: {}, spec: undefined, path, configPath: path };
    }
    const config: Mapping = {};
    for (const key in node) if (key !== "kind" && key !== "spec") setKey(config, key, node[key]);
    return { name, kind: kindOf(reader, node, path), config, spec: node.spec, path, configPath: path };
  });
}

interface Declared {
  readonly fields: ReadonlyMap<string, DraftField>;
  readonly names: ReadonlyMap<string, number>;
}

function rulesIn(routes: unknown, reader: Reader, { fields, names }: Declared): Rule[] {
  if (!isMapping(routes) && isBlank(routes)) return [];
  if (!isMapping(routes)) return reader.expected("a mapping from a node to its route", routes, ["routes"]) ?? [];
  const rules: Rule[] = [];
  const add = (node: string, verdict: string | undefined, given: unknown, path: Path): void => {
    const target = textOf(given) ?? reader.expected("a node's name, or done", given, path);
    if (target === undefined) return;
    if (target === DONE && names.has(DONE)) {
      reader.fail("invalid_value", ["done ends the run, but a node also has that name", "Rename the node"], ...path);
    } else if (target !== DONE && !names.has(target)) {
      const fix = MEANS_DONE.test(target) ? "To end the run, write done" : hintFor(target, names);
      reader.fail("missing_target", [`No node is named ${target}`, fix], ...path);
    } else if (names.has(node)) {
      const id = verdict === undefined ? `r-${node}` : `r-${node}-${verdict}`;
      const when = verdict === undefined ? undefined : { verdict };
      rules.push({ id, node, when, target: target === DONE ? undefined : target, reason: `${node} complete`, path });
    }
  };
  for (const node of Object.keys(routes)) {
    const route = routes[node];
    const path = ["routes", node];
    if (!names.has(node)) reader.fail("unknown_key", [`No node is named ${node}`, hintFor(node, names)], ...path);
    if (!isMapping(route)) {
      add(node, undefined, route, path);
      continue;
    }
    if (!fields.get("verdict")?.routed) {
      const reason: Reason = [
        `The routes of ${node} test verdict`,
        "Declare it in state as verdict: {type: str, route: true}",
      ];
      reader.fail("missing_key", reason, ...path);
    }
    const seen = new Set<string>();
    for (const verdict of Object.keys(route)) {
      if (seen.size === seen.add(foldWords(verdict)).size) {
        reader.fail("duplicate", [`Case is ignored, so ${verdict} is routed twice`, "Remove one"], ...path, verdict);
      }
      add(node, verdict === OTHERWISE ? undefined : verdict, route[verdict], [...path, verdict]);
    }
  }
  return rules;
}
