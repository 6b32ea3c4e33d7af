/** What `check` warns of in these types: checks that check nothing, and state fields that seem misspelt. */
import { formatPath, hintFor, type Path } from "../../../base/issues.ts";
import { cached, isMapping } from "../../../base/mapping.ts";
import { conditionKind, edgeName } from "../../../graph/edge.ts";
import { hasFlag } from "../../../graph/flags.ts";
import type { Warn } from "../../../graph/traits.ts";
import type { WiredNode, Wiring } from "../../../graph/wiring.ts";
import { FIELD_SLOTS } from "../../../model/fields.ts";
import { slotsOf, splitTemplate, warnOfNearMiss } from "../../../nodes/template.ts";
import type { GuardSettings, HumanSettings, PromptSettings } from "./settings.gen.ts";

/** A graph's `declared` fields. `known` adds those that its nodes write. Both are empty if it declares none. */
type StateFields = Readonly<Record<"declared" | "known", ReadonlySet<string>>>;

const fieldsByWiring = new WeakMap<Wiring, StateFields>();

function stateFieldsOf(wiring: Wiring): StateFields {
  return cached(fieldsByWiring, wiring, ({ graph: { settings: { state } }, nodes }) => {
    const declared = new Set(isMapping(state) ? Object.keys(state) : []);
    if (declared.size === 0) return { declared, known: declared };
    const written = ({ name, settings, nested }: WiredNode): string[] => [
      ...typeof settings.outputKey === "string" ? [settings.outputKey] : [],
      `${name}_output`,
      ...nested.flatMap(written),
    ];
    const shared = ["messages", "plan", "observations", "reflections"];
    return { declared, known: new Set([...declared, ...shared, ...[...nodes.values()].flatMap(written)]) };
  });
}

/** For every type, since the flags read any type's `inputKeys` and `outputKey` as names of state fields. */
export function reviewFields(node: WiredNode, warn: Warn): void {
  const { declared, known } = stateFieldsOf(node.wiring);
  if (declared.size === 0) return;
  const { node: { given }, path } = node;
  for (const [index, name] of Array.isArray(given.inputKeys) ? given.inputKeys.entries() : []) {
    warnOfNearMiss(name, known, [...path, "input_keys", index], warn);
  }
  warnOfNearMiss(given.outputKey, declared, [...path, "output_key"], warn);
  reviewSlots(given.instructions, declared, [...path, "instructions"], warn);
}

export function reviewHuman({ settings, wiring, path }: WiredNode<HumanSettings>, warn: Warn): void {
  reviewSlots(settings.promptTemplate, stateFieldsOf(wiring).known, [...path, "prompt_template"], warn);
}

function reviewSlots(template: unknown, among: ReadonlySet<string>, path: Path, warn: Warn): void {
  for (const { field } of typeof template === "string" ? slotsOf(splitTemplate(template, FIELD_SLOTS)) : []) {
    if (field[0] !== "{" && !among.has(field)) warnOfNearMiss(field.split(".")[0], among, path, warn);
  }
}

function hasGuards({ guards }: Pick<GuardSettings, "guards">): boolean {
  return !Array.isArray(guards) || guards.length > 0;
}

export function reviewGuard({ settings, wiring, path }: WiredNode<GuardSettings>, warn: Warn): void {
  if (!hasGuards(settings)) warn("idle_guard", path, ["The node has no guards, so everything passes", "Add guards"]);
  const [key, fields] = [settings.targetKey, stateFieldsOf(wiring).known];
  if (typeof key !== "string" || fields.size === 0 || fields.has(key)) return;
  const problem = `No state field or output_key is named ${key}`;
  warn("idle_guard", [...path, "target_key"], [problem, "Declare it, or correct the name", hintFor(key, fields)]);
}

export function reviewPrompt(node: WiredNode<PromptSettings>, warn: Warn): void {
  const { name, settings, edges, path, type } = node;
  const [validates, hasSchema] = [hasFlag(node, "validate_output"), settings.outputSchema !== null];
  // A gate has the flag by default, so its author repeats it when adding others. That is no mistake.
  if (validates && !hasSchema && "flags" in node.node.given && !type.gate) {
    const problem = "validate_output has no schema to check against";
    warn("idle_guard", [...path, "flags"], [problem, "Add output_schema, or remove the flag"]);
  }
  if (hasGuards(settings) || (hasSchema && validates)) return;
  edges.forEach((edge, place) => {
    if (conditionKind(edge) !== "guard_failed") return;
    const problem = `The edge ${edgeName(edge)} waits for a failed check, but ${formatPath([name])} has none`;
    warn("idle_guard", node.pathOfEdge(place), [problem, "Add guards, or output_schema with the validate_output flag"]);
  });
}
