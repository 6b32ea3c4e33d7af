/** Graph algorithms. None of them recurses, so a long path cannot overflow the stack. */

/** An adjacency list: the nodes that each node links to. */
export type Links<T = string> = ReadonlyMap<T, readonly T[]>;

/** The nodes reached from `starts` and not yet `seen`, in depth-first post-order. */
export function postOrder<T>(starts: readonly T[], links: Links<T>, seen: Set<T> = new Set()): T[] {
  const order: T[] = [];
  const stack = [{ node: undefined as T, links: starts, next: 0 }];
  for (let top = stack.at(0); top; top = stack.at(-1)) {
    const node = top.links[top.next++];
    if (node === undefined) order.push(stack.pop()!.node);
    else if (!seen.has(node)) {
      seen.add(node);
      stack.push({ node, links: links.get(node) ?? [], next: 0 });
    }
  }
  order.pop();
  return order;
}

/**
 * The groups of nodes that can all reach each other, by Kosaraju's algorithm. No group leads to an earlier one.
 * `order` is the reverse of every node's {@linkcode postOrder}.
 */
export function stronglyConnected<T>(order: readonly T[], links: Links<T>): T[][] {
  const sources = reversed(order, links);
  const seen = new Set<T>();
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

/** The rank of what comes before every entry. */
const ROOT = -1;

/**
 * Each node's immediate dominator: the last node that every path from the entries to it goes through, if there is one.
 * `order` is the reverse of a {@linkcode postOrder} from the entries. The algorithm is Cooper, Harvey and Kennedy's.
 */
export function immediateDominators<T>(
  entries: ReadonlySet<T>,
  order: readonly T[],
  sources: Links<T>,
): Map<T, T | undefined> {
  const ranks = new Map(order.map((node, rank) => [node, rank]));
  const dominators: number[] = [];
  function common(a: number, b: number): number {
    while (a !== b) a > b ? a = dominators[a]! : b = dominators[b]!;
    return a;
  }
  for (let changed = true; changed;) {
    changed = false;
    for (const [node, rank] of ranks) {
      const known = sources.get(node)!.map((source) => ranks.get(source)!).filter((source) => source in dominators);
      // From the last source back, so that a long line of them is climbed only once.
      const found = entries.has(node) ? ROOT : known.reduceRight(common);
      changed ||= dominators[rank] !== found;
      dominators[rank] = found;
    }
  }
  return new Map(order.map((node, rank) => [node, order[dominators[rank]!]]));
}

/** The sources of each node, in `order`, which must hold every node that its nodes link to. */
export function reversed<T>(order: readonly T[], links: Links<T>): Links<T> {
  const sources = new Map<T, T[]>(order.map((name) => [name, []]));
  for (const from of order) for (const to of links.get(from) ?? []) sources.get(to)!.push(from);
  return sources;
}
