/** Explains, for each live value, the nearest thing it reaches that cannot be saved. */
import type { Node, Refusal, Step } from "./graph.ts";
import type { SecretScanner } from "./secrets.ts";

/** The next link on the shortest way to a refused node. A refused node has none. */
type Way = { readonly step: Step; readonly to: Node } | undefined;

const MOST_STEPS_SHOWN = 12;

/** Every node that the roots reach, nearest first. */
export function reachable(roots: readonly Node[]): Set<Node> {
  const nodes = new Set(roots);
  for (const node of nodes) for (const { to } of node.edges) nodes.add(to);
  return nodes;
}

/** The message for each root that reaches a refused node. */
export function explain(roots: readonly Node[], nodes: ReadonlySet<Node>, secrets: SecretScanner): Map<Node, string> {
  const ways = new Map<Node, Way>(nodes.values().filter((node) => node.refusal).map((node) => [node, undefined]));
  if (ways.size === 0) return new Map();
  const holders = new Map<Node, [Node, Step][]>();
  for (const node of nodes) for (const { to, step } of node.edges) holders.getOrInsert(to, []).push([node, step]);
  for (const to of ways.keys()) {
    for (const [holder, step] of holders.get(to) ?? []) ways.getOrInsert(holder, { step, to });
  }

  return new Map(
    roots.filter((root) => ways.has(root)).map((root) => {
      const steps: Step[] = [];
      let node = root;
      for (let way = ways.get(node); way; way = ways.get(node = way.to)) steps.push(way.step);
      return [root, message(steps, node.refusal!, secrets)];
    }),
  );
}

function message(steps: Step[], { reason, step }: Refusal, secrets: SecretScanner): string {
  const chain = [...steps, ...step ? [step] : []].filter(({ name }) => name !== "").map(({ kind, name }) => {
    const shown = secrets.refusal(String(name)) ? "(secret)" : String(name).slice(0, 80);
    return kind === "part" ? shown : `${kind} ${shown}`;
  });
  if (chain.length > MOST_STEPS_SHOWN) chain.splice(MOST_STEPS_SHOWN / 2, chain.length - MOST_STEPS_SHOWN, "...");
  const subject = chain.join(" > ") || "this value";
  return `${subject[0]!.toUpperCase()}${subject.slice(1)} ${reason}`;
}
