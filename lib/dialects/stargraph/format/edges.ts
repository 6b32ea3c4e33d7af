/** Turns rules and the order of declaration into edges. Of a node's edges, the first that holds is taken. */
import { hintFor } from "../../../base/issues.ts";
import { END } from "../../../base/types.ts";
import { foldWords } from "../../../base/verdict.ts";
import type { EdgeDocument } from "../../../codec/document.ts";
import type { Reader } from "../../../codec/reader.ts";
import { approvalIn } from "../nodes/interrupt.ts";
import { JUDGE_VERDICTS } from "../nodes/presets.ts";
import type { Draft, Rule } from "./draft.ts";
import { entriesOf, signatureOf } from "./kinds.ts";
import type { LoweredNode, Surroundings } from "./node.ts";

const MAX_SHARED_EDGES = 100_000;
const JUDGE_WORDS: ReadonlySet<string> = new Set(JUDGE_VERDICTS);

/** Gives each node's rules in the order in which they are tried. */
export function rulesByNode({ rules, nodes, places, haltsFirst }: Draft, reader: Reader): (readonly Rule[])[] {
  const byNode = nodes.map((): Rule[] => []);
  let shared = 0;
  for (const rule of rules) {
    if (rule.node !== undefined) byNode[places.get(rule.node)!]!.push(rule);
    else if ((shared += nodes.length) <= MAX_SHARED_EDGES) { for (const own of byNode) own.push(rule); }
    else reader.fail("limit", ["Too many rules apply after every node", "Name this one's node"], ...rule.path);
  }
  const rank = (rule: Rule): number => Number(haltsFirst ? rule.target !== undefined : rule.when === undefined);
  for (const own of byNode) if (own.length > 1) own.sort((a, b) => rank(a) - rank(b));
  return byNode;
}

export function edgesOf(nodes: readonly LoweredNode[], around: Surroundings): EdgeDocument[] {
  const edges: EdgeDocument[] = [];
  nodes.forEach((node, index) => {
    const { name: from, kind } = node.draft;
    const rules = around.rules[index]!;
    const next = nodes[index + 1]?.draft.name ?? END;
    if (kind === "halt") {
      for (const { node, path } of rules) {
        if (node) around.reader.warn(["A halt ends the run", "Remove its route"], ...path);
      }
      return edges.push({ from, to: END });
    }
    if (node.afterTimeout !== undefined) {
      edges.push({ from, to: node.afterTimeout, label: "timeout", condition: { kind: "output", key: "timed_out" } });
    }
    const last = rules.findIndex(({ when }) => when === undefined);
    const tested = last < 0 ? rules : rules.slice(0, last);
    const first = edges.length;
    for (const { id, when, target = END } of tested) {
      edges.push({ from, to: target, label: id, condition: { kind: "state", fields: when } });
    }
    const { deniedWhen, verdicts } = node.type ?? {};
    // Where no rule could take a no, the runner ends the branch by itself. Only our own types spell that out.
    if (deniedWhen && (tested.length > 0 || around.context.builtIn?.has(node.type!))) {
      const place = placeOfDenial(tested, { writesVerdict: verdicts !== undefined, catchAll: rules[last] });
      if (place !== undefined) {
        edges.splice(first + place, 0, { from, to: END, label: "denied", condition: { ...deniedWhen } });
      }
    }
    const isTotal = tested.length > 0 && routesEveryVerdict(node, tested, around.reader);
    if (last >= 0) edges.push({ from, to: rules[last]!.target ?? END, label: rules[last]!.id });
    else if (!isTotal) edges.push({ from, to: next });
    for (const { node, path } of last < 0 ? [] : rules.slice(last + 1)) {
      if (node) around.reader.warn(`This rule never applies, since ${rules[last]!.id} always does`, ...path);
    }
  });
  return edges;
}

/** How many of a node's rules are tried before a denial ends the run, or `undefined` if they handle every denial. */
function placeOfDenial(
  tested: readonly Rule[],
  { writesVerdict, catchAll }: { writesVerdict: boolean; catchAll: Rule | undefined },
): number | undefined {
  const verdicts = tested.map(({ when }) => writesVerdict ? when!.verdict : undefined);
  if (verdicts.includes(undefined)) return verdicts.indexOf(undefined);
  // Where a yes has a route of its own, a catch-all that leads elsewhere is there for a no.
  const yeses = tested.filter(({ when }) => approvalIn(when!.verdict!));
  return catchAll && yeses.length > 0 && yeses.every(({ target }) => target !== catchAll.target)
    ? undefined
    : tested.length;
}

function verdictsOf({ draft: { kind }, settings }: LoweredNode): readonly string[] | undefined {
  if (kind === "judge" || kind === "code") return JUDGE_VERDICTS;
  if (kind === "dspy") return signatureOf(settings)?.outputs.get("verdict")?.labels;
  const labels = kind === "classify" ? entriesOf(settings.labels).map(([, label]) => label) : [];
  return labels.length > 0 ? labels : undefined;
}

/** Also reports a route for a verdict that the node never gives. */
function routesEveryVerdict(node: LoweredNode, rules: readonly Rule[], reader: Reader): boolean {
  const verdicts = verdictsOf(node);
  if (!verdicts) return false;
  const given = verdicts === JUDGE_VERDICTS ? JUDGE_WORDS : new Set(verdicts.map(foldWords));
  const routed = new Set<string>();
  for (const { when, path, node: owner } of rules) {
    const { verdict } = when!;
    if (verdict === undefined) continue;
    const word = foldWords(verdict);
    if (given.has(word) && Object.keys(when!).length === 1) routed.add(word);
    else if (!given.has(word) && owner !== undefined) {
      reader.fail("unknown_key", [`${owner} never gives the verdict ${verdict}`, hintFor(verdict, verdicts)], ...path);
    }
  }
  return routed.size === given.size;
}

/** A rule as Stargraph shows it, with its condition in CLIPS. */
export function ruleLine({ id, node, when = {}, target, reason }: Rule): string {
  const tests = Object.entries(when).map(([field, word]) => `(${field} (value "${word.replace(/["\\]/g, "\\$&")}"))`);
  const action = target === undefined ? `halt${reason && ` (${reason})`}` : `goto ${target}`;
  return `${id}: ${[...node === undefined ? [] : [`(node-id (id ${node}))`], ...tests].join(" ")} => ${action}`;
}
