/** A branch's state with the changes that made it, so that a join can fold each change once. */
import { NONE } from "../../base/frozen.ts";
import { appendTo } from "../../base/mapping.ts";
import { Snapshot } from "../../graph/snapshot.ts";
import type { FilteredState, Step } from "../../graph/step.ts";
import type { Changes, StateRules } from "./updates.ts";

/** A step's effect on its branch. */
export interface Change extends Changes {
  /** Set if the order of the run's steps will be asked for. */
  readonly step?: Step | undefined;
  readonly visit?: Visit | undefined;
}

/** What a branch remembers of one node. Most nodes need none of this. */
export interface Visit {
  readonly node: string;
  /** How often the node has run along the branch. After a join, the most among the branches. */
  readonly count: number;
  /** Its latest step that the branch left by the step's own route, and not by a `parallel` edge after a no. */
  readonly passed: Step | undefined;
  /** For a `cacheable` node, its latest steps. */
  readonly steps: readonly Step[];
}

const CACHED_STEPS = 128;

/** What one step changed, with links to the changes before it, as in a version history. */
interface Commit extends Change {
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
  /** A {@linkcode Visit} for each node that needs one. */
  readonly visits: Snapshot;
  readonly head: Commit;
}

const NO_CHANGES: Changes = { deltas: NONE };

function commitAfter(parents: readonly Commit[], { merged, deltas, step, visit }: Change): Commit {
  let parent = parents[0];
  for (const other of parents) if (other.depth > parent!.depth) parent = other;
  const [near, far] = [parent?.jump, parent?.jump?.jump];
  const jump = far && parent!.depth - near!.depth === near!.depth - far.depth ? far : parent;
  return { parents, parent, depth: parent ? parent.depth + 1 : 0, jump, merged, deltas, step, visit };
}

/** Follows only the deepest parents. So `false` means "not known to be", and the caller must search. */
function isAncestor(earlier: Commit, later: Commit): boolean {
  while (later.depth > earlier.depth) later = later.jump!.depth >= earlier.depth ? later.jump! : later.parent!;
  return later === earlier;
}

export function firstBranch(state: Snapshot): Branch {
  return { state, visits: new Snapshot(), head: commitAfter(NONE, NO_CHANGES) };
}

export function visitOf({ visits }: Branch, node: string): Visit | undefined {
  return visits.raw(node) as Visit | undefined;
}

function withVisit(visits: Snapshot, visit: Visit | undefined): Snapshot {
  if (!visit) return visits;
  const { node, count, passed, steps } = visit;
  const known = visits.raw(node) as Visit | undefined;
  return visits.with(
    node,
    !known ? visit : {
      node,
      count: Math.max(count, known.count),
      passed: (passed?.wave ?? -1) > (known.passed?.wave ?? -1) ? passed : known.passed,
      steps: steps.length === 0 ? known.steps : [...known.steps, ...steps].slice(-CACHED_STEPS),
    },
  );
}

/** The branch after a step whose change gave `state`. A lone branch is folded with no other, so it needs no commit. */
export function extended(branch: Branch, change: Change, state: Snapshot, isLone = false): Branch {
  const { merged, deltas, step, visit } = change;
  if (merged === undefined && deltas.length === 0 && !step && !visit) return branch;
  const head = isLone && !step ? branch.head : commitAfter([branch.head], change);
  return { state, visits: withVisit(branch.visits, visit), head };
}

/** Merges branches: takes the first, and applies each commit that only the others have, once and in their order. */
export function fold(rules: Pick<StateRules, "apply">, branches: readonly Branch[]): Branch {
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

  let { state, visits } = first;
  for (const commit of parentsFirst(heads, (commit) => missing.delete(commit))) {
    state = rules.apply(state, commit);
    visits = withVisit(visits, commit.visit);
  }
  return { state, visits, head };
}

/** The steps that made a branch, in the order in which a fold applies them. */
export function stepsOf({ head }: Branch): Step[] {
  const seen = new Set<Commit>();
  return parentsFirst([head], (commit) => !seen.has(commit) && Boolean(seen.add(commit)))
    .flatMap(({ step }) => step ?? NONE);
}

/** The commits up to these heads, depth first. `enter` must accept a commit only once. */
function parentsFirst(heads: readonly Commit[], enter: (commit: Commit) => boolean): Commit[] {
  const commits: Commit[] = [];
  const stack = heads.toReversed().map((commit) => ({ commit, ready: false }));
  for (let top = stack.pop(); top; top = stack.pop()) {
    const { commit } = top;
    if (top.ready) commits.push(commit);
    else if (enter(commit)) {
      stack.push({ commit, ready: true });
      for (const parent of commit.parents.toReversed()) stack.push({ commit: parent, ready: false });
    }
  }
  return commits;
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
