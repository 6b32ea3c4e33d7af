/** A branch's state with the changes that made it, so that a join can fold each change once. */
import { NONE } from "../../base/frozen.ts";
import { addTo } from "../../base/mapping.ts";
import type { State } from "../../base/types.ts";
import type { Snapshot } from "../../graph/snapshot.ts";
import type { FilteredState } from "../../graph/step.ts";
import type { StateRules } from "./updates.ts";

/** What one step changed. Like a commit, it points to what came before. */
interface Change {
  readonly parents: readonly Change[];
  /** One more than that of its deepest parent. */
  readonly depth: number;
  /** That parent. */
  readonly up: Change | undefined;
  /** A skew-binary jump further up, to reach any depth in logarithmic time. */
  readonly jump: Change | undefined;
  readonly merged: State | undefined;
  readonly deltas: readonly State[];
}

export interface Branch {
  readonly state: Snapshot;
  readonly last: Change;
}

type Changes = { readonly merged?: State | undefined; readonly deltas: readonly State[] };

const NO_CHANGES: Changes = { deltas: NONE };

function changeAfter(parents: readonly Change[], { merged, deltas }: Changes): Change {
  let up = parents[0];
  for (const parent of parents) if (parent.depth > up!.depth) up = parent;
  const [near, far] = [up?.jump, up?.jump?.jump];
  const jump = far && up!.depth - near!.depth === near!.depth - far.depth ? far : up;
  return { parents, depth: up ? up.depth + 1 : 0, up, jump, merged, deltas };
}

/** Whether `earlier` is on the longest line of changes behind `later`. It may come before it on another. */
function leadsTo(earlier: Change, later: Change): boolean {
  while (later.depth > earlier.depth) later = later.jump!.depth >= earlier.depth ? later.jump! : later.up!;
  return later === earlier;
}

export function firstBranch(state: Snapshot): Branch {
  return { state, last: changeAfter(NONE, NO_CHANGES) };
}

export function changed(rules: StateRules, state: Snapshot, { merged, deltas }: Changes): Snapshot {
  return rules.applyAll(merged ? rules.replace(state, merged) : state, deltas);
}

/** The branch after a step, which left it with `state`. */
export function extended(branch: Branch, changes: Changes, state: Snapshot): Branch {
  if (changes.merged === undefined && changes.deltas.length === 0) return branch;
  return { state, last: changeAfter([branch.last], changes) };
}

/** The first branch, followed by each change of the others that it lacks, in their order. */
export function fold(rules: StateRules, branches: readonly Branch[]): Branch {
  let first = branches[0]!;
  const others = new Set<Change>();
  // A branch that only continues another needs no folding, however far back they parted.
  for (const branch of branches) {
    if (others.size === 0 && leadsTo(first.last, branch.last)) first = branch;
    else if (!leadsTo(branch.last, first.last)) others.add(branch.last);
  }
  if (others.size === 0) return first;
  const tips = [first.last, ...others];
  const last = changeAfter(tips, NO_CHANGES);
  const missing = missingFromFirst(tips, last.depth - 1);
  if (missing.size === 0) return first;

  let { state } = first;
  const stack = tips.toReversed().map((change) => ({ change, ready: false }));
  for (let top = stack.pop(); top; top = stack.pop()) {
    const { change } = top;
    if (top.ready) state = changed(rules, state, change);
    else if (missing.delete(change)) {
      stack.push({ change, ready: true });
      for (const parent of change.parents.toReversed()) stack.push({ change: parent, ready: false });
    }
  }
  return { state, last };
}

/** Walks back level by level, and only as far as the branches differ. */
function missingFromFirst(tips: readonly Change[], deepest: number): Set<Change> {
  const missing = new Set<Change>();
  const levels = new Map<number, Change[]>();
  const seen = new Set<Change>();
  let unexplored = 0;
  function reach(change: Change, fromFirst: boolean): void {
    if (seen.has(change)) {
      if (fromFirst && missing.delete(change)) unexplored--;
      return;
    }
    seen.add(change);
    addTo(levels, change.depth, change);
    if (fromFirst) return;
    missing.add(change);
    unexplored++;
  }
  tips.forEach((tip, index) => reach(tip, index === 0));
  for (let depth = deepest; unexplored > 0; depth--) {
    for (const change of levels.get(depth) ?? NONE) {
      const fromFirst = !missing.has(change);
      if (!fromFirst) unexplored--;
      for (const parent of change.parents) reach(parent, fromFirst);
    }
  }
  return missing;
}

export function filtered(state: Snapshot, { keep, set }: FilteredState): Snapshot {
  return state.pick(keep).withAll(set);
}

/** What a join sees through its edges' filters: each field is folded from the branches that let it pass. */
export function foldFiltered(
  rules: StateRules,
  arrivals: readonly { readonly branch: Branch; readonly sees: FilteredState | undefined }[],
): Snapshot {
  const passing = new Map<string, number[]>();
  arrivals.forEach(({ branch, sees }, index) => {
    for (const key of sees?.keep ?? branch.state.keys) {
      addTo(passing, key, index);
    }
  });
  const folds = new Map<string, Snapshot>();
  let view = arrivals[0]!.branch.state.pick(NONE);
  for (const [key, indexes] of passing) {
    const id = indexes.join();
    if (!folds.has(id)) folds.set(id, fold(rules, indexes.map((index) => arrivals[index]!.branch)).state);
    view = view.with(key, folds.get(id)!.held(key));
  }
  for (const { sees } of arrivals) {
    for (const [key, value] of Object.entries(sees?.set ?? {})) {
      view = view.held(key) === undefined ? view.with(key, value) : rules.apply(view, { [key]: value });
    }
  }
  return view;
}
