/** Which settings of a step read references and write memory. It serves loading's warnings and running's order. */
import { isMapping } from "../../../base/mapping.ts";
import { parseCondition } from "./condition.ts";

/** Gives a step's setting, default included, by its name in code. */
export type SettingOf = (key: string) => unknown;

/** A reference, and the path of settings that holds it. */
export type Use = readonly [reference: string, ...path: (string | number)[]];

export const TYPE_PREFIX = "chain.";

const SINGLE = ["valueSource", "inputKey", "conditionContextKey", "inputSource", "taskSource"];
const MAPPED = ["inputMapping", "argumentMapping"];

/** `conditionKey` is the key of the loop's condition, as the caller's settings spell it. */
export function referencesOf(setting: SettingOf, conditionKey: string): Use[] {
  const uses: Use[] = [];
  for (const key of MAPPED) {
    const mapping = setting(key);
    if (!isMapping(mapping)) continue;
    for (const [name, text] of Object.entries(mapping)) if (typeof text === "string") uses.push([text, key, name]);
  }
  const mapsInput = uses.length > 0;
  for (const key of SINGLE) {
    const text = setting(key);
    if (typeof text === "string" && !(mapsInput && key === "inputSource")) uses.push([text, key]);
  }
  const branches = setting("branches");
  for (const [index, { condition }] of Array.isArray(branches) ? branches.entries() : []) {
    if (typeof condition !== "string") continue;
    for (const text of parseCondition(condition).references) uses.push([text, "branches", index, "condition"]);
  }
  const loop = (setting("loopConfig") as Record<string, unknown> | null | undefined)?.[conditionKey];
  if (typeof loop === "string" && loop) uses.push([loop, "loopConfig", conditionKey]);
  return uses;
}

/** Names a place in memory. */
export function slotOf(namespace: unknown, key: unknown): string {
  return JSON.stringify([namespace, key]);
}

export const HUMAN_NAMESPACE = "human_input";

/** The place in memory that a step changes, if any. */
export function slotChangedBy(setting: SettingOf): string | undefined {
  const key = setting("outputMemoryKey");
  if (key) return slotOf(setting("outputNamespace") ?? HUMAN_NAMESPACE, key);
  const operation = setting("operation");
  const changes = operation === "write" || operation === "append" || operation === "delete";
  return changes ? slotOf(setting("namespace"), setting("memoryKey")) : undefined;
}
