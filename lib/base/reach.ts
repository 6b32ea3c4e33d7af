/** Searches through wiring, given as the nodes that each node links to. None of them recurses. */

export type Links = ReadonlyMap<string, readonly string[]>;

/** The nodes that can be reached from `starts`, nearest first. The search goes only as far as it is read. */
export function* reachableFrom(
  starts: readonly string[],
  next: (node: string) => readonly string[],
): Generator<string> {
  const reached = new Set(starts);
  for (const node of reached) {
    yield node;
    for (const target of next(node)) reached.add(target);
  }
}

/** The nodes reached from `starts` and not yet `seen`, as a depth-first search leaves them. */
export function postOrder(starts: readonly string[], links: Links, seen: Set<string> = new Set()): string[] {
  const order: string[] = [];
  const stack = [{ name: "", links: starts, next: 0 }];
  for (let top = stack.at(0); top; top = stack.at(-1)) {
    const name = top.links[top.next++];
    if (name === undefined) order.push(stack.pop()!.name);
    else if (!seen.has(name)) {
      seen.add(name);
      stack.push({ name, links: links.get(name) ?? [], next: 0 });
    }
  }
  order.pop();
  return order;
}

/**
 * The groups of nodes that can all reach each other, by Kosaraju's algorithm. No group leads to an earlier one.
 * `order` is the reverse of every node's {@linkcode postOrder}.
 */
export function stronglyConnected(order: readonly string[], links: Links): string[][] {
  const sources = reversed(order, links);
  const seen = new Set<string>();
  return order.flatMap((start) => seen.has(start) ? [] : [postOrder([start], sources, seen)]);
}

/** Tells whether one node leads to another. To ask for the way back along every link takes linear time in all. */
export function reachTest(
  nodes: ReadonlyMap<string, unknown>,
  next: (node: string) => readonly string[],
): (from: string, to: string) => boolean {
  const ranks = new Map<string, number>();
  return (from, to) => {
    if (ranks.size === 0) {
      const links = new Map([...nodes.keys()].map((name) => [name, next(name)]));
      stronglyConnected(postOrder([...links.keys()], links).reverse(), links)
        .forEach((group, rank) => group.forEach((name) => ranks.set(name, rank)));
    }
    const [start, goal] = [ranks.get(from) ?? Infinity, ranks.get(to) ?? -1];
    if (start >= goal) return start === goal;
    for (const node of reachableFrom([from], next)) if (node === to) return true;
    return false;
  };
}

/**
 * Tells whether `to` lies behind a checkpoint that `from` does not. A node lies behind one that leads to it, if no way
 * from the entries gets there without it.
 */
export function bypassTest(
  entries: readonly string[],
  links: Links,
  checkpoints: ReadonlySet<string>,
): (from: string, to: string) => boolean {
  const order = postOrder(entries, links).reverse();
  const ranks = new Map(order.map((name, rank) => [name, rank]));
  const dominators = dominatorsOf(new Set(entries), ranks, reversed(order, links));
  /** By rank, the last checkpoint that each node lies behind. */
  const guards: number[] = [];
  for (const above of dominators) {
    guards.push(above === ROOT || checkpoints.has(order[above]!) ? above : guards[above]!);
  }
  const unwired = [...checkpoints].filter((name) => !ranks.has(name));

  return (from, to) => {
    if (!ranks.has(to)) {
      return unwired.some((name) => {
        const behind = postOrder(links.get(name)!, links, new Set([...order, name]));
        return behind.includes(to) && !behind.includes(from);
      });
    }
    const needed = guards[ranks.get(to)!]!;
    let passed = ranks.has(from) ? guards[ranks.get(from)!]! : ROOT;
    while (passed > needed) passed = guards[passed]!;
    return passed !== needed;
  };
}

/** The rank of what comes before every entry. */
const ROOT = -1;

/** By rank, the last node that every way to a node passes. The algorithm is Cooper, Harvey and Kennedy's. */
function dominatorsOf(entries: ReadonlySet<string>, ranks: ReadonlyMap<string, number>, sources: Links): number[] {
  const dominators: number[] = [];
  function common(a: number, b: number): number {
    while (a !== b) a > b ? a = dominators[a]! : b = dominators[b]!;
    return a;
  }
  for (let changed = true; changed;) {
    changed = false;
    for (const [name, rank] of ranks) {
      const known = sources.get(name)!.map((source) => ranks.get(source)!).filter((source) => source in dominators);
      // From the last source back, so that a long line of them is climbed only once.
      const found = entries.has(name) ? ROOT : known.reduceRight(common);
      changed ||= dominators[rank] !== found;
      dominators[rank] = found;
    }
  }
  return dominators;
}

/** The sources of each node, in `order`, which must hold every node that its nodes link to. */
function reversed(order: readonly string[], links: Links): Links {
  const sources = new Map<string, string[]>(order.map((name) => [name, []]));
  for (const from of order) for (const to of links.get(from) ?? []) sources.get(to)!.push(from);
  return sources;
}
