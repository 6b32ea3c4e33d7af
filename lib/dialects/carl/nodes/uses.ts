/** Which settings of a step read references and write memory. Used for warnings, and to order a run's steps. */
import { isMapping } from "../../../base/mapping.ts";
import type { State } from "../../../base/types.ts";
import { parseCondition } from "./condition.ts";

/** A reference, with the setting that holds it, and its path within that setting as a file spells it. */
export type Use = readonly [reference: string, ...path: (string | number)[]];

/** The settings that hold one reference, and those that hold a mapping of them. */
const SINGLE = ["valueSource", "inputKey", "conditionContextKey", "inputSource", "taskSource"];
const MAPPED = ["inputMapping", "argumentMapping", "promptInputMapping"];

export function referencesOf(settings: State): Use[] {
  const uses: Use[] = [];
  for (const key of MAPPED) {
    const mapping = settings[key];
    if (!isMapping(mapping)) continue;
    for (const [name, text] of Object.entries(mapping)) if (typeof text === "string") uses.push([text, key, name]);
  }
  const mapsInput = uses.length > 0;
  for (const key of SINGLE) {
    const text = settings[key];
    if (typeof text === "string" && !(mapsInput && key === "inputSource")) uses.push([text, key]);
  }
  const branches = settings.branches;
  for (const [index, { condition }] of Array.isArray(branches) ? branches.entries() : []) {
    if (typeof condition !== "string") continue;
    for (const text of parseCondition(condition).references) uses.push([text, "branches", index, "condition"]);
  }
  const loop = settings.loopConfig?.conditionKey;
  if (typeof loop === "string" && loop) uses.push([loop, "loopConfig", "condition_key"]);
  return uses;
}

/** Names a place in memory. */
export function memorySlot(namespace: unknown, key: unknown): string {
  return JSON.stringify([namespace, key]);
}

export const HUMAN_NAMESPACE = "human_input";

/** Stands for every place in memory. */
export const ANY_SLOT = "*";

/** The place in memory that a step changes, if any. */
export function memorySlotChangedBy(settings: State): string | undefined {
  if (settings.shareMemory || settings.stepType) return ANY_SLOT;
  const key = settings.outputMemoryKey;
  if (key) return memorySlot(settings.outputNamespace ?? HUMAN_NAMESPACE, key);
  const operation = settings.operation;
  const changes = operation === "write" || operation === "append" || operation === "delete";
  return changes ? memorySlot(settings.namespace, settings.memoryKey) : undefined;
}
