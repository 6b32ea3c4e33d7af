/** Reads authoring YAML: `id`, `state`, `nodes`, `routes` and `lm`. */
import { basename, extname } from "node:path";
import { z } from "zod";
import { hintFor, type Path, type Reason } from "../../../base/issues.ts";
import { isMapping, type Mapping, setKey } from "../../../base/mapping.ts";
import { foldWords } from "../../../base/verdict.ts";
import { textOf } from "../../../codec/bare.ts";
import type { FieldType } from "../../../graph/state.ts";
import { pathOf } from "../../../io/file.ts";
import { fieldsOf, type Shape, shapeOf } from "../../../settings/shape.ts";
import { PYTHON_TYPES } from "../nodes/signature.ts";
import { checkFieldName, checkKeys, checkName, isBlank, kindOf, MEANS_DONE, modelOf } from "./common.ts";
import { type Checker, type Draft, type DraftField, type DraftNode, placesOf, type Rule } from "./draft.ts";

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

export function readShortForm(source: Mapping, checker: Checker, file: URL | undefined): Draft {
  checkKeys(checker, source, KEYS);
  const fields = fieldsIn(source.state, checker);
  const nodes = nodesIn(source.nodes, checker);
  const places = placesOf(nodes);
  return {
    name: nameOf(source.id, checker, file),
    model: modelOf(checker, source.lm),
    fields,
    nodes,
    places,
    rules: rulesIn(source.routes, checker, { fields, names: places }),
    haltsFirst: false,
  };
}

function nameOf(id: unknown, checker: Checker, file: URL | undefined): string {
  if (id === undefined || id === null) {
    const path = file?.protocol === "file:" && !file.href.endsWith("/") ? pathOf(file) : "authored";
    return basename(path, extname(path));
  }
  const name = textOf(id) ?? checker.expected("a name such as research-bot", id, ["id"]);
  if (name !== undefined) checkName(checker, name, ["id"]);
  return name ?? "";
}

function fieldsIn(state: unknown, checker: Checker): Map<string, DraftField> {
  const fields = new Map<string, DraftField>();
  if (isMapping(state)) {
    for (const name of Object.keys(state)) {
      const path = ["state", name];
      checkFieldName(checker, name, path);
      fields.set(name, fieldOf(state[name], checker, path));
    }
  } else if (!isBlank(state)) checker.expected("a mapping of fields, such as {question: str}", state, ["state"]);
  return fields;
}

/** A field that is wrong takes any value, so that its one mistake is reported once. */
function fieldOf(field: unknown, checker: Checker, path: Path): DraftField {
  if (typeof field === "string") return { type: typeOf(field, checker, path), routed: false, path };
  if (!isMapping(field)) {
    checker.expected("a type such as str, or a mapping of type, route and default", field, path);
    return { type: "any", routed: true, path };
  }
  const given = checker.group(FIELD, field.default === undefined ? field : { ...field, default: undefined }, path);
  const type = typeOf(given.type as string | undefined ?? "str", checker, [...path, "type"]);
  const shape = field.default === undefined || field.default === null ? undefined : DEFAULTS[type];
  return {
    type,
    default: shape && checker.value(shape, field.default, [...path, "default"]),
    description: given.description,
    routed: "route" in given && given.route !== false,
    path,
  };
}

function typeOf(name: string, checker: Checker, path: Path): FieldType {
  return PYTHON_TYPES.get(name) ?? checker.value(TYPE_NAME, name, path) as undefined ?? "any";
}

function nodesIn(nodes: unknown, checker: Checker): DraftNode[] {
  const names = isMapping(nodes) ? Object.keys(nodes) : [];
  if (names.length === 0 && isBlank(nodes)) {
    return checker.fail("missing_key", ["A graph needs nodes", "Add one, such as answer: {kind: reason}"], "nodes") ??
      [];
  }
  if (!isMapping(nodes)) return checker.expected("a mapping from each node's name to it", nodes, ["nodes"]) ?? [];
  return names.map((name) => {
    const node = nodes[name];
    const path = ["nodes", name];
    checkName(checker, name, path);
    if (!isMapping(node)) {
      checker.expected(`a mapping such as {kind: ${typeof node === "string" ? node : "reason"}}`, node, path);
      return { name, kind: undefined, config: {}, spec: undefined, path, configPath: path };
    }
    const config: Mapping = {};
    for (const key in node) if (key !== "kind" && key !== "spec") setKey(config, key, node[key]);
    return { name, kind: kindOf(checker, node, path), config, spec: node.spec, path, configPath: path };
  });
}

interface Declared {
  readonly fields: ReadonlyMap<string, DraftField>;
  readonly names: ReadonlyMap<string, number>;
}

function rulesIn(routes: unknown, checker: Checker, { fields, names }: Declared): Rule[] {
  if (!isMapping(routes) && isBlank(routes)) return [];
  if (!isMapping(routes)) return checker.expected("a mapping from a node to its route", routes, ["routes"]) ?? [];
  const rules: Rule[] = [];
  const add = (node: string, verdict: string | undefined, given: unknown, path: Path): void => {
    const target = textOf(given) ?? checker.expected("a node's name, or done", given, path);
    if (target === undefined) return;
    if (target === DONE && names.has(DONE)) {
      checker.fail("invalid_value", ["done ends the run, but a node also has that name", "Rename the node"], ...path);
    } else if (target !== DONE && !names.has(target)) {
      const fix = MEANS_DONE.test(target) ? "To end the run, write done" : hintFor(target, names);
      checker.fail("missing_target", [`No node is named ${target}`, fix], ...path);
    } else if (names.has(node)) {
      const id = verdict === undefined ? `r-${node}` : `r-${node}-${verdict}`;
      const when = verdict === undefined ? undefined : { verdict };
      rules.push({ id, node, when, target: target === DONE ? undefined : target, reason: `${node} complete`, path });
    }
  };
  for (const node of Object.keys(routes)) {
    const route = routes[node];
    const path = ["routes", node];
    if (!names.has(node)) checker.fail("unknown_key", [`No node is named ${node}`, hintFor(node, names)], ...path);
    if (!isMapping(route)) {
      add(node, undefined, route, path);
      continue;
    }
    if (!fields.get("verdict")?.routed) {
      const reason: Reason = [
        `The routes of ${node} test verdict`,
        "Declare it in state as verdict: {type: str, route: true}",
      ];
      checker.fail("missing_key", reason, ...path);
    }
    const seen = new Set<string>();
    for (const verdict of Object.keys(route)) {
      if (seen.size === seen.add(foldWords(verdict)).size) {
        checker.fail("duplicate", [`Case is ignored, so ${verdict} is routed twice`, "Remove one"], ...path, verdict);
      }
      add(node, verdict === OTHERWISE ? undefined : verdict, route[verdict], [...path, verdict]);
    }
  }
  return rules;
}
