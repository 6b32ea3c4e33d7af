/** A branch's state with the changes that made it, so that a join can fold each change once. */
import { NONE } from "../../base/frozen.ts";
import { appendTo } from "../../base/mapping.ts";
import { Snapshot } from "../../graph/snapshot.ts";
import type { FilteredState } from "../../graph/step.ts";
import type { Changes, StateRules } from "./updates.ts";

/** What one step changed, with links to the changes before it, as in a version history. */
interface Commit extends Changes {
  readonly parents: readonly Commit[];
  /** The deepest parent. */
  readonly parent: Commit | undefined;
  /** One more than that parent's depth. */
  readonly depth: number;
  /** A skew-binary jump pointer, which finds the ancestor at any depth in logarithmic time. */
  readonly jump: Commit | undefined;
}

export interface Branch {
  readonly state: Snapshot;
  readonly head: Commit;
}

const NO_CHANGES: Changes = { deltas: NONE };

function commitAfter(parents: readonly Commit[], { merged, deltas }: Changes): Commit {
  let parent = parents[0];
  for (const other of parents) if (other.depth > parent!.depth) parent = other;
  const [near, far] = [parent?.jump, parent?.jump?.jump];
  const jump = far && parent!.depth - near!.depth === near!.depth - far.depth ? far : parent;
  return { parents, parent, depth: parent ? parent.depth + 1 : 0, jump, merged, deltas };
}

/** Follows only the deepest parents. So `false` means "not known to be", and the caller must search. */
function isAncestor(earlier: Commit, later: Commit): boolean {
  while (later.depth > earlier.depth) later = later.jump!.depth >= earlier.depth ? later.jump! : later.parent!;
  return later === earlier;
}

export function firstBranch(state: Snapshot): Branch {
  return { state, head: commitAfter(NONE, NO_CHANGES) };
}

/** The branch after a step, whose changes gave `state`. */
export function extended(branch: Branch, changes: Changes, state: Snapshot): Branch {
  if (changes.merged === undefined && changes.deltas.length === 0) return branch;
  return { state, head: commitAfter([branch.head], changes) };
}

/** Merges branches: takes the first, and applies each commit that only the others have, once and in their order. */
export function fold(rules: StateRules, branches: readonly Branch[]): Branch {
  let first = branches[0]!;
  const others = new Set<Commit>();
  // A branch that descends from another needs no search, however far back the other is.
  for (const branch of branches) {
    if (others.size === 0 && isAncestor(first.head, branch.head)) first = branch;
    else if (!isAncestor(branch.head, first.head)) others.add(branch.head);
  }
  if (others.size === 0) return first;
  const heads = [first.head, ...others];
  const head = commitAfter(heads, NO_CHANGES);
  const missing = missingFromFirst(heads, head.depth - 1);
  if (missing.size === 0) return first;

  // Depth first, so that each commit is applied after its parents.
  let { state } = first;
  const stack = heads.toReversed().map((commit) => ({ commit, ready: false }));
  for (let top = stack.pop(); top; top = stack.pop()) {
    const { commit } = top;
    if (top.ready) state = rules.apply(state, commit);
    else if (missing.delete(commit)) {
      stack.push({ commit, ready: true });
      for (const parent of commit.parents.toReversed()) stack.push({ commit: parent, ready: false });
    }
  }
  return { state, head };
}

/** The commits that the first head does not descend from. It goes back level by level, until the branches meet. */
function missingFromFirst(heads: readonly Commit[], deepest: number): Set<Commit> {
  const missing = new Set<Commit>();
  const levels = new Map<number, Commit[]>();
  const seen = new Set<Commit>();
  let unexplored = 0;
  function reach(commit: Commit, fromFirst: boolean): void {
    if (seen.has(commit)) {
      if (fromFirst && missing.delete(commit)) unexplored--;
      return;
    }
    seen.add(commit);
    appendTo(levels, commit.depth, commit);
    if (fromFirst) return;
    missing.add(commit);
    unexplored++;
  }
  heads.forEach((head, index) => reach(head, index === 0));
  for (let depth = deepest; unexplored > 0; depth--) {
    for (const commit of levels.get(depth) ?? NONE) {
      const fromFirst = !missing.has(commit);
      if (!fromFirst) unexplored--;
      for (const parent of commit.parents) reach(parent, fromFirst);
    }
  }
  return missing;
}

/** The state as an edge's filter shows it, if the edge has one. */
export function filtered(state: Snapshot, sees: FilteredState | undefined): Snapshot {
  return sees ? state.pick(sees.keep).withAll(sees.set) : state;
}

/** What a join sees through its edges' filters: each field is folded from the branches that let it pass. */
export function foldFiltered(
  rules: StateRules,
  arrivals: readonly { readonly branch: Branch; readonly sees: FilteredState | undefined }[],
): Snapshot {
  const passing = new Map<string, number[]>();
  arrivals.forEach(({ branch, sees }, index) => {
    for (const key of sees?.keep ?? branch.state.keys) appendTo(passing, key, index);
  });
  const folds = new Map<string, Snapshot>();
  let view = new Snapshot();
  for (const [key, indexes] of passing) {
    const id = indexes.join();
    if (!folds.has(id)) folds.set(id, fold(rules, indexes.map((index) => arrivals[index]!.branch)).state);
    view = view.with(key, folds.get(id)!.raw(key));
  }
  for (const { sees } of arrivals) {
    for (const [key, value] of Object.entries(sees?.set ?? {})) {
      view = view.raw(key) === undefined ? view.with(key, value) : rules.apply(view, { deltas: [{ [key]: value }] });
    }
  }
  return view;
}
