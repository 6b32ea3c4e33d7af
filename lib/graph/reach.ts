/** Searches through wiring, given as the nodes that each node links to. None of them recurses. */

export type Links = ReadonlyMap<string, readonly string[]>;

/** The nodes that can be reached from `starts`, nearest first. The search goes only as far as it is read. */
export function* reachedFrom(starts: readonly string[], next: (node: string) => readonly string[]): Generator<string> {
  const reached = new Set(starts);
  for (const node of reached) {
    yield node;
    for (const target of next(node)) reached.add(target);
  }
}

/** The nodes reached from `starts` and not yet `seen`, as a depth-first search leaves them. */
export function finishOrder(starts: readonly string[], links: Links, seen: Set<string> = new Set()): string[] {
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
 * `order` is the reverse of every node's {@linkcode finishOrder}.
 */
export function groupsOf(order: readonly string[], links: Links): string[][] {
  const sources = new Map<string, string[]>(order.map((name) => [name, []]));
  for (const [from, names] of links) for (const to of names) sources.get(to)!.push(from);
  const seen = new Set<string>();
  return order.flatMap((start) => seen.has(start) ? [] : [finishOrder([start], sources, seen)]);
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
      groupsOf(finishOrder([...links.keys()], links).reverse(), links)
        .forEach((group, rank) => group.forEach((name) => ranks.set(name, rank)));
    }
    const [start, goal] = [ranks.get(from) ?? Infinity, ranks.get(to) ?? -1];
    if (start >= goal) return start === goal;
    for (const node of reachedFrom([from], next)) if (node === to) return true;
    return false;
  };
}
