/** Graph algorithms. None of them recurses, so a long path cannot overflow the stack. */

/** An adjacency list: the nodes that each node links to. */
export type Links = ReadonlyMap<string, readonly string[]>;

/** The nodes reached from `starts` and not yet `seen`, in depth-first post-order. */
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

/** Returns a test of whether one node leads to another. Asking for the way back along a link takes constant time. */
export function reachTest(links: Links): (from: string, to: string) => boolean {
  const components = stronglyConnected(postOrder([...links.keys()], links).reverse(), links);
  const ranks = new Map(components.flatMap((component, rank) => component.map((name) => [name, rank])));
  return (from, to) => {
    const [start, goal] = [ranks.get(from) ?? Infinity, ranks.get(to) ?? -1];
    return start >= goal ? start === goal : postOrder([from], links).includes(to);
  };
}

/**
 * Returns a test of whether a jump from `from` to `to` would bypass a checkpoint: one that dominates `to` but not
 * `from`. A checkpoint dominates a node if every path from the entries to that node goes through it.
 */
export function bypassTest(
  entries: readonly string[],
  links: Links,
  checkpoints: ReadonlySet<string>,
): (from: string, to: string) => boolean {
  const order = postOrder(entries, links).reverse();
  const ranks = new Map(order.map((name, rank) => [name, rank]));
  const dominators = dominatorsOf(new Set(entries), ranks, reversed(order, links));
  /** By rank, the nearest checkpoint that dominates each node. */
  const guards: number[] = [];
  for (const above of dominators) {
    guards.push(above === ROOT || checkpoints.has(order[above]!) ? above : guards[above]!);
  }
  // A checkpoint that no entry leads to still guards the nodes that only it leads to.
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

/** By rank, each node's immediate dominator. The algorithm is Cooper, Harvey and Kennedy's. */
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
