/** Reads hand-written Stargraph IR whose rules go to a node or halt. */
import { hintFor, type Path, spellingHint } from "../../../base/issues.ts";
import { isMapping, type Mapping, mappingOf } from "../../../base/mapping.ts";
import { textOf } from "../../../codec/bare.ts";
import type { Reader } from "../../../codec/reader.ts";
import type { FieldType } from "../../../graph/state.ts";
import { PYTHON_TYPES } from "../nodes/signature.ts";
import { checkFieldName, checkKeys, checkName, isBlank, kindOf, MEANS_DONE, modelOf } from "./common.ts";
import { type Draft, type DraftField, type DraftNode, placesOf, type Rule } from "./draft.ts";

/** Sections that only list things, so a graph runs the same without them. */
const IGNORED = ["tools", "skills", "stores", "checkpoints", "migrate"];
/** Sections that would change what a run does. */
const REFUSED = ["parallel", "governance"];
const KEYS = ["ir_version", "id", "state_class", "state_schema", "nodes", "rules", "lm", ...IGNORED, ...REFUSED];
const NODE_KEYS = ["id", "kind", "spec", "config"];
const TYPES: ReadonlyMap<string, FieldType> = new Map([...PYTHON_TYPES, ["bytes", "any"]]);

export function readIr(source: Mapping, reader: Reader): Draft {
  checkKeys(reader, source, KEYS);
  if (!/^1(\.\d+){0,2}$/.test(textOf(source.ir_version) ?? "")) {
    reader.fail("invalid_value", ["This release reads version 1 of the IR", 'Write "1.0.0"'], "ir_version");
  }
  for (const key of IGNORED) if (!isBlank(source[key])) reader.warn([`${key} has no effect`, "Remove it"], key);
  for (const key of REFUSED) {
    if (!isBlank(source[key])) {
      reader.fail("unknown_key", [`${key} is not supported`, "Write a native graph instead"], key);
    }
  }
  const stateClass = isBlank(source.state_class)
    ? undefined
    : textOf(source.state_class) ?? reader.expected("MODULE:Export", source.state_class, ["state_class"]);
  if (stateClass !== undefined && !isBlank(source.state_schema)) {
    reader.fail(
      "invalid_value",
      ["Both state_class and state_schema declare the state", "Remove one"],
      "state_schema",
    );
  }
  const id = textOf(source.id ?? "authored") ?? reader.expected("a name", source.id, ["id"]);
  const nodes = nodesIn(source.nodes, reader);
  const places = placesOf(nodes);
  return {
    name: id?.replace(/^graph:/, "") ?? "",
    model: modelOf(reader, source.lm),
    fields: fieldsIn(source.state_schema, reader),
    stateClass,
    nodes,
    places,
    rules: rulesIn(source.rules, reader, places),
    haltsFirst: true,
  };
}

function fieldsIn(schema: unknown, reader: Reader): Map<string, DraftField> {
  const fields = new Map<string, DraftField>();
  if (isBlank(schema)) return fields;
  if (!isMapping(schema)) return reader.expected("a mapping of fields", schema, ["state_schema"]) ?? fields;
  for (const [name, given] of Object.entries(schema)) {
    const path = ["state_schema", name];
    const typeName = textOf(given) ?? reader.expected("a type such as str", given, path);
    const type = TYPES.get(typeName!);
    checkFieldName(reader, name, path);
    if (!type && typeName !== undefined) {
      reader.fail("invalid_value", [`Unknown type ${typeName}`, hintFor(typeName, TYPES)], ...path);
    }
    fields.set(name, { type: type ?? "any", routed: true, path });
  }
  return fields;
}

/** Each mapping in a list, with its path. Anything else is reported. */
function itemsIn(list: unknown, reader: Reader, path: Path): [Mapping, Path][] {
  if (isBlank(list)) return [];
  if (!Array.isArray(list)) return reader.expected("a list", list, path) ?? [];
  return list.flatMap((item, index): [Mapping, Path][] =>
    isMapping(item) ? [[item, [...path, index]]] : reader.expected("a mapping", item, [...path, index]) ?? []
  );
}

/** The items that have an id of their own. */
function identified(items: readonly [Mapping, Path][], reader: Reader): [string, Mapping, Path][] {
  const ids = new Set<string>();
  return items.flatMap(([item, path]): [string, Mapping, Path][] => {
    const id = textOf(item.id);
    if (!id) return reader.fail("missing_key", "Add id: a name", ...path) ?? [];
    if (ids.has(id)) return reader.fail("duplicate", [`The id ${id} is taken`, "Rename one"], ...path, "id") ?? [];
    ids.add(id);
    return [[id, item, path]];
  });
}

function nodesIn(nodes: unknown, reader: Reader): DraftNode[] {
  if (isBlank(nodes)) reader.fail("missing_key", ["A graph needs nodes", "Add one, with its id and kind"], "nodes");
  return identified(itemsIn(nodes, reader, ["nodes"]), reader).map(([name, node, path]) => {
    const configPath = [...path, "config"];
    const stray = Object.keys(node).filter((key) => !NODE_KEYS.includes(key));
    for (const key of stray) {
      const typo = spellingHint(key, NODE_KEYS);
      reader.fail(
        "unknown_key",
        [`Unknown key ${key}`, typo.hint ? typo : "A node's settings go under config"],
        ...path,
        key,
      );
    }
    checkName(reader, name, [...path, "id"]);
    const given = node.config ?? {};
    const config = isMapping(given) ? given : reader.expected("a mapping", given, configPath);
    const kind = kindOf(reader, node, path);
    // Settings in the wrong place are not also reported as missing.
    return {
      name,
      kind: config && stray.length === 0 ? kind : undefined,
      config: config ?? {},
      spec: node.spec ?? undefined,
      path,
      configPath,
    };
  });
}

function rulesIn(rules: unknown, reader: Reader, names: ReadonlyMap<string, number>): Rule[] {
  const nodeAt = (given: unknown, ...path: Path): string | undefined => {
    const name = textOf(given) ?? reader.expected("a node's id", given, path);
    if (name === undefined || names.has(name)) return name;
    const isEnd = path.at(-1) === "target" && MEANS_DONE.test(name);
    const fix = isEnd ? "To end the run, write {kind: halt}" : hintFor(name, names);
    return reader.fail("missing_target", [`No node is named ${name}`, fix], ...path);
  };
  return identified(itemsIn(rules, reader, ["rules"]), reader).flatMap(([id, rule, path]): Rule[] => {
    const known = reader.issues.length;
    checkKeys(reader, rule, ["id", "when", "then", "node_id"], ...path);
    const { node: after, ...tests } = conditionIn(rule.when, reader, [...path, "when"]);
    const owner = isBlank(rule.node_id) ? undefined : nodeAt(rule.node_id, ...path, "node_id");
    const node = after === undefined ? owner : nodeAt(after, ...path, "when", "node");
    if (owner !== undefined && node !== undefined && owner !== node) {
      reader.fail("invalid_value", [`The condition names another node, ${node}`, "Keep one"], ...path, "node_id");
    }
    for (const field in tests) checkFieldName(reader, field, [...path, "when", field]);
    const word = (field: string): unknown =>
      textOf(tests[field]) ?? reader.expected("a word or a number", tests[field], [...path, "when", field]);
    const when = isBlank(tests) ? undefined : mappingOf(Object.keys(tests), word) as Record<string, string>;
    const [action, at = []] = actionIn(rule.then, reader, [...path, "then"]) ?? [];
    const target = action?.kind === "goto" ? nodeAt(action.target, ...at, "target") : undefined;
    return reader.issues.length > known ? [] : [{ id, node, when, target, reason: textOf(action!.reason) ?? "", path }];
  });
}

function conditionIn(when: unknown, reader: Reader, path: Path): Mapping {
  if (isMapping(when) && !isBlank(when)) return when;
  const problem = typeof when === "string" && when !== "" ? "CLIPS is not supported" : "The rule needs a condition";
  return reader.fail("invalid_value", [problem, "Write when: {node: NAME, verdict: VALUE}"], ...path) ?? {};
}

/** The one action that decides. A halt beats a goto. */
function actionIn(then: unknown, reader: Reader, path: Path): [Mapping, Path] | undefined {
  if (isBlank(then)) return reader.fail("missing_key", "Add then: a list with one goto or halt", ...path);
  const actions = itemsIn(then, reader, path);
  for (const [action, at] of actions) {
    const kind = textOf(action.kind);
    if (kind === "goto" || kind === "halt") {
      checkKeys(reader, action, ["kind", kind === "goto" ? "target" : "reason"], ...at);
    } else {
      const problem = kind === undefined ? "The action has no kind" : `The action ${kind} is not supported`;
      reader.fail("invalid_value", [problem, "Use goto or halt, or write a native graph"], ...at, "kind");
    }
  }
  const [first, second] = actions.filter(([{ kind }]) => kind === "goto");
  if (second) reader.fail("invalid_value", ["A rule can go to one node only", "Remove this goto"], ...second[1]);
  return actions.find(([{ kind }]) => kind === "halt") ?? first;
}
