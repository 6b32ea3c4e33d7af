/** The rules that span a graph's parts. They read keys that are the same in code and in files. */
import type { Cursor } from "../base/cursor.ts";
import { hintFor, type Reason, type ReasonParts } from "../base/issues.ts";
import { isMapping, type Mapping } from "../base/mapping.ts";
import { Placeholder } from "../base/secrets/placeholder.ts";
import { END } from "../base/types.ts";
import { DEFAULT_GROUP, type Edge, listOf } from "./edge.ts";
import { matchesType, type StateField } from "./state.ts";

type EdgeEnds = Pick<Edge, "from" | "to"> & { readonly group?: string };

export function checkStateFields(state: unknown, cursor: Cursor): void {
  for (const [name, field] of Object.entries(isMapping(state) ? state : {})) {
    const broken = fieldProblem(field as StateField);
    if (!broken) continue;
    const [key, ...reason] = broken;
    cursor.fail("invalid_value", reason, "state", name, key);
  }
}

/** The setting, if any, that contradicts the field's type, with what to do. */
function fieldProblem(field: Partial<StateField>): readonly [setting: string, ...ReasonParts] | undefined {
  const { type = "any", items = "any", update, default: start } = field;
  if (typeof type !== "string" || typeof items !== "string") return ["type", "Give the field's type in full"];
  if (items !== "any" && type !== "list" && type !== "map") {
    return ["items", "Only a list or a map has items", "Set type"];
  }
  if (update === "append_messages" && type !== "list" && type !== "any") return ["update", "Set type to list"];
  if (update === "append" && type !== "list" && type !== "string" && type !== "any") {
    return ["update", "Only a list or a string can be appended to", "Change the type, or update with a function"];
  }
  if (start === undefined || start instanceof Placeholder) return undefined;
  // An item that is a placeholder is checked once it is filled.
  const isFilled = items === "any" || !Object.values(start ?? {}).some((item) => item instanceof Placeholder);
  if (matchesType({ type, items: isFilled ? items : "any" }, start)) return undefined;
  const wanted = items === "any" ? type : `${type} of ${items}`;
  return ["default", `The default is not of type ${wanted}`, "Change one of them"];
}

/** Checks entries, edges, loops and joins together. A part that failed its own checks may be missing, and is skipped. */
export function checkParts(parts: Mapping, cursor: Cursor): void {
  const edges = (Array.isArray(parts.edges) ? parts.edges : []) as readonly (EdgeEnds | undefined)[];
  if (parts.entry === END || (Array.isArray(parts.entry) && parts.entry.includes(END))) {
    cursor.fail("missing_target", ["A run cannot start at the end", "Name a node"], "entry");
  }
  for (let index = 0; index < edges.length; index++) {
    if (edges[index]?.from === END) cursor.fail("missing_target", "No edge can leave the end", "edges", index, "from");
  }
  for (const part of ["loops", "joins"]) {
    if (isMapping(parts[part]) && END in parts[part]) {
      cursor.fail("missing_target", ["The end is no node", "Name one"], part, END);
    }
  }
  if (isMapping(parts.joins) && Object.keys(parts.joins).length > 0) checkJoins(parts.joins, edges, cursor);
}

function checkJoins(joins: Mapping, edges: readonly (EdgeEnds | undefined)[], cursor: Cursor): void {
  const sources = new Map(Object.keys(joins).map((name) => [name, new Map<string, Set<string>>()]));
  for (const edge of edges) {
    if (!edge || (typeof edge.to !== "string" && !Array.isArray(edge.to))) continue;
    const { from, group = DEFAULT_GROUP } = edge;
    for (const target of listOf(edge.to)) {
      const groups = sources.get(target);
      groups?.set(group, (groups.get(group) ?? new Set<string>()).add(from));
    }
  }
  for (const [name, groups] of sources) {
    const join = joins[name];
    if (!isMapping(join)) continue;
    const fail = (...reason: ReasonParts): void => cursor.fail("invalid_value", reason, "joins", name);
    const merges = Object.keys(join.groupMerges ?? join.group_merges ?? {});
    if (join.mode === "any" && ((join.merge ?? null) !== null || merges.length > 0)) {
      fail("Only a join of mode all merges", "Change the mode, or remove the merge");
    }
    for (const group of merges.filter((group) => !groups.has(group) && !group.startsWith("$"))) {
      const reason: Reason = [`No edge of group ${group} reaches ${name}`, hintFor(group, groups)];
      cursor.fail("missing_target", reason, "joins", name, "group_merges", group);
    }
    if (join.mode === "all" && [...groups.values()].some((from) => from.has(name) && from.size > 1)) {
      fail("The node would wait for itself", "Give its own edge another group");
    }
  }
}
