/** Reads hand-written Stargraph IR whose rules go to a node or halt. */
import { hintFor, type Path, spellingHint } from "../../../base/issues.ts";
import { isEmpty, isMapping, type Mapping } from "../../../base/mapping.ts";
import { textOf } from "../../../codec/bare.ts";
import type { Reader } from "../../../codec/reader.ts";
import type { FieldType } from "../../../graph/state.ts";
import { PYTHON_TYPES } from "../nodes/signature.ts";
import { type Match, readClips } from "./clips.ts";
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

/** Sections that only list things, so a graph runs the same without them. */
const IGNORED = ["tools", "skills", "stores", "checkpoints", "migrate"];
/** Sections that would change what a run does. */
const REFUSED = ["parallel", "governance"];
const KEYS = ["ir_version", "id", "state_class", "state_schema", "nodes", "rules", "lm", ...IGNORED, ...REFUSED];
const IR_NODE_KEYS = ["id", "kind", "spec", "config"];
const TYPES: ReadonlyMap<string, FieldType> = new Map([...PYTHON_TYPES, ["bytes", "any"]]);

export function readIr(source: Mapping, reader: Reader): Draft {
  checkKeys(reader, source, KEYS);
  if (!/^1(\.\d+){0,2}$/.test(textOf(source.ir_version) ?? "")) {
    reader.fail("invalid_value", ["This release reads version 1 of the IR", 'Write "1.0.0"'], "ir_version");
  }
  for (const key of IGNORED) if (!isEmpty(source[key])) reader.warn([`${key} has no effect`, "Remove it"], key);
  for (const key of REFUSED.filter((key) => !isEmpty(source[key]))) {
    reader.fail("unknown_key", [`${key} is not supported`, "Write a native graph instead"], key);
  }
  const { state_class: reference, state_schema: schema } = source;
  const stateClass = isEmpty(reference) ? undefined : textAt(reader, reference, "MODULE:Export", "state_class");
  if (stateClass !== undefined && !isEmpty(schema)) {
    reader.fail("invalid_value", ["Both state_class and state_schema declare the state", "Remove one"], "state_schema");
  }
  const name = textAt(reader, source.id ?? "authored", "a name", "id")?.replace(/^graph:/, "") ?? "";
  const nodes = readNodes(reader, source.nodes);
  const model = modelOf(reader, source.lm);
  const fields = new Map<string, DraftField>();
  for (const [name, type] of Object.entries(mappingAt(reader, schema, "a mapping of fields", "state_schema"))) {
    const path = ["state_schema", name];
    checkFieldName(reader, name, path);
    fields.set(name, { type: typeAt(reader, type, TYPES, path), routed: true, path });
  }
  return { name, model, fields, stateClass, nodes, rules: readRules(reader, source.rules, nodes), haltsFirst: true };
}

/** Each mapping in a list, with its path. Anything else is reported. */
function* itemsIn(reader: Reader, list: unknown, path: Path): Generator<[Mapping, Path]> {
  if (!Array.isArray(list)) return isEmpty(list) || reader.expected("a list", list, ...path);
  for (const [index, item] of list.entries()) {
    if (isMapping(item)) yield [item, [...path, index]];
    else reader.expected("a mapping", item, ...path, index);
  }
}

/** The items of a top-level list by their ids. A missing or repeated id is reported. */
function itemsById(reader: Reader, list: unknown, key: string): Map<string, [Mapping, Path]> {
  const items = new Map<string, [Mapping, Path]>();
  for (const [item, path] of itemsIn(reader, list, [key])) {
    const id = textOf(item.id);
    if (!id) reader.fail("missing_key", "Add id: a name", ...path);
    else if (items.has(id)) reader.fail("duplicate", [`The id ${id} is taken`, "Rename one"], ...path, "id");
    else items.set(id, [item, path]);
  }
  return items;
}

function readNodes(reader: Reader, list: unknown): Draft["nodes"] {
  if (isEmpty(list)) reader.fail("missing_key", ["A graph needs nodes", "Add one, with its id and kind"], "nodes");
  const nodes = new Map<string, DraftNode>();
  for (const [name, [node, path]] of itemsById(reader, list, "nodes")) {
    const configPath = [...path, "config"];
    const stray = Object.keys(node).filter((key) => !IR_NODE_KEYS.includes(key));
    for (const key of stray) {
      const typo = spellingHint(key, IR_NODE_KEYS);
      const fix = typo.hint ? typo : "A node's settings go under config";
      reader.fail("unknown_key", [`Unknown key ${key}`, fix], ...path, key);
    }
    checkName(reader, name, [...path, "id"]);
    const given = node.config ?? {};
    const config = isMapping(given) ? given : reader.expected("a mapping", given, ...configPath) ?? {};
    const stated = kindOf(reader, node, path);
    // The node is not lowered if its settings are in the wrong place, or they would also be reported as missing.
    const kind = config === given && stray.length === 0 ? stated : undefined;
    nodes.set(name, { name, kind, config, spec: node.spec ?? undefined, path, configPath });
  }
  return nodes;
}

function readRules(reader: Reader, list: unknown, names: Draft["nodes"]): Rule[] {
  const nodeAt = (given: unknown, ...path: Path): string | undefined => {
    const name = textAt(reader, given, "a node's id", ...path);
    if (name === undefined || names.has(name)) return name;
    const isEnd = path.at(-1) === "target" && MEANS_DONE.test(name);
    const fix = isEnd ? "To end the run, write {kind: halt}" : hintFor(name, names);
    return reader.fail("missing_target", [`No node is named ${name}`, fix], ...path);
  };
  const [first, second] = names.keys();
  const initial: Rule[] = [];
  const rules = [...itemsById(reader, list, "rules")].flatMap(([id, [rule, path]]): Rule[] => {
    const issuesBefore = reader.issues.length;
    checkKeys(reader, rule, ["id", "when", "then", "node_id"], ...path);
    const matches = matchesIn(rule.when, reader, [...path, "when"]);
    const owner = isEmpty(rule.node_id) ? undefined : nodeAt(rule.node_id, ...path, "node_id");
    const conditions = matches.map(({ node: named, fields, isInitial }) => {
      const after = isInitial ? first : named;
      const node = after === undefined ? owner : nodeAt(after, ...path, "when", "node");
      if (owner !== undefined && node !== undefined && owner !== node) {
        reader.fail("invalid_value", [`The condition names another node, ${node}`, "Keep one"], ...path, "node_id");
      }
      for (const field of fields.keys()) checkFieldName(reader, field, [...path, "when", field]);
      return { node, when: fields.size === 0 ? undefined : Object.fromEntries(fields), isInitial };
    });
    const [action, at = []] = actionIn(rule.then, reader, [...path, "then"]) ?? [];
    const target = action?.kind === "goto" ? nodeAt(action.target, ...at, "target") : undefined;
    if (reader.issues.length > issuesBefore) return [];
    return conditions.map(({ node, when, isInitial }) => {
      reader.countPart();
      const made = { id, node, when, target, reason: textOf(action!.reason) ?? "", path };
      if (isInitial) initial.push(made);
      return made;
    });
  });
  // An edge cannot tell a node's first run from its later ones. It need not, if the node would go the same way.
  const mayReturn = rules.some(({ target }) => target !== undefined && target === first);
  const isOnlyWay = rules.every(({ node = first, target }) => node !== first || target === second);
  for (const { path } of mayReturn && !isOnlyWay ? initial : []) {
    const problem = `(initial-fact) holds only once, but a rule leads back to ${first}`;
    reader.fail("invalid_value", [problem, `Write when: {node: ${first}}, or put a node before it`], ...path, "when");
  }
  return rules;
}

/** The ways in which a rule's `when` holds. It is a mapping, or CLIPS. */
function matchesIn(when: unknown, reader: Reader, path: Path): Match[] {
  if (typeof when === "string" && when !== "") {
    const read = readClips(when);
    return "matches" in read ? read.matches : reader.fail("invalid_value", read.problem, ...path) ?? [];
  }
  if (!isMapping(when) || isEmpty(when)) {
    const fix = "Write when: {node: NAME, verdict: VALUE}";
    return reader.fail("invalid_value", ["The rule needs a condition", fix], ...path) ?? [];
  }
  const { node, ...tests } = when;
  const word = (field: string): string => textAt(reader, tests[field], "a word or a number", ...path, field) ?? "";
  return [{
    node: node === undefined ? undefined : textAt(reader, node, "a node's id", ...path, "node"),
    fields: new Map(Object.keys(tests).map((field) => [field, word(field)])),
  }];
}

/** The one action that decides. A halt takes precedence over a goto. */
function actionIn(then: unknown, reader: Reader, path: Path): [Mapping, Path] | undefined {
  if (isEmpty(then)) return reader.fail("missing_key", "Add then: a list with one goto or halt", ...path);
  const actions = [...itemsIn(reader, then, path)]
    .map(([action, at]): [Mapping, Path] => [{ ...action, kind: textOf(action.kind)?.toLowerCase() }, at]);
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
