/** Turns rules and the order of declaration into edges. Of a node's edges, the first that holds is taken. */
import { hintFor, type Reason } from "../../../base/issues.ts";
import { END } from "../../../base/types.ts";
import { normalizeWords } from "../../../base/words.ts";
import type { EdgeDocument } from "../../../codec/document.ts";
import type { Reader } from "../../../codec/reader.ts";
import { verdictMeansYes } from "../nodes/interrupt.ts";
import { JUDGE_VERDICTS } from "../nodes/presets.ts";
import type { Draft, Rule } from "./draft.ts";
import { entriesOf, signatureOf } from "./kinds.ts";
import type { LoweredNode, Lowering } from "./node.ts";

/** A rule that names no node gives every node an edge. */
const MAX_SHARED_EDGES = 100_000;

/** Returns each node's rules in the order in which they are tried. */
export function rulesByNode({ rules, nodes, haltsFirst }: Draft, reader: Reader): (readonly Rule[])[] {
  const byNode = new Map([...nodes.keys()].map((name): [string, Rule[]] => [name, []]));
  let shared = 0;
  for (const rule of rules) {
    if (rule.node !== undefined) byNode.get(rule.node)!.push(rule);
    else if ((shared += nodes.size) <= MAX_SHARED_EDGES) byNode.forEach((own) => own.push(rule));
    else reader.fail("limit", ["Too many rules apply after every node", "Name this one's node"], ...rule.path);
  }
  const rank = (rule: Rule): number => Number(haltsFirst ? rule.target !== undefined : rule.when === undefined);
  return [...byNode.values()].map((own) => own.sort((a, b) => rank(a) - rank(b)));
}

/** `next` is the node that is declared after this one. */
export function edgesOf(node: LoweredNode, rules: readonly Rule[], next: string, lowering: Lowering): EdgeDocument[] {
  const { draft: { name: from, kind }, type, afterTimeout } = node;
  const { reader, context } = lowering;
  const warnOfEach = (unused: readonly Rule[], reason: Reason): void =>
    unused.forEach(({ node, path }) => node && reader.warn(reason, ...path));
  if (kind === "halt") {
    warnOfEach(rules, ["A halt ends the run", "Remove its route"]);
    return [{ from, to: END }];
  }
  const catchAll = rules.find(({ when }) => when === undefined);
  const tested = catchAll ? rules.slice(0, rules.indexOf(catchAll)) : rules;
  const edges = tested.map(({ id, when, target = END }): EdgeDocument => (
    { from, to: target, label: id, condition: { kind: "state", fields: when } }
  ));
  // Where no rule could take a no, the runner ends the branch by itself. Only built-in types get an edge that says so.
  if (type?.deniedWhen && (tested.length > 0 || context.builtIn?.has(type))) {
    const index = indexOfDenial(tested, type.verdicts !== undefined, catchAll);
    if (index !== undefined) edges.splice(index, 0, { from, to: END, label: "denied", condition: type.deniedWhen });
  }
  if (afterTimeout !== undefined) {
    edges.unshift({ from, to: afterTimeout, label: "timeout", condition: { kind: "output", key: "timed_out" } });
  }
  const isExhaustive = tested.length > 0 && routesEveryVerdict(node, tested, reader);
  if (!catchAll) return isExhaustive ? edges : [...edges, { from, to: next }];
  warnOfEach(rules.slice(tested.length + 1), `This rule never applies, since ${catchAll.id} always does`);
  return [...edges, { from, to: catchAll.target ?? END, label: catchAll.id }];
}

/** How many of a node's rules are tried before a denial ends the run, or `undefined` if they handle every denial. */
function indexOfDenial(
  tested: readonly Rule[],
  writesVerdict: boolean,
  catchAll: Rule | undefined,
): number | undefined {
  const verdicts = tested.map(({ when }) => writesVerdict ? when!.verdict : undefined);
  if (verdicts.includes(undefined)) return verdicts.indexOf(undefined);
  // Where a yes has a route of its own, a catch-all that leads elsewhere is there for a no.
  const yeses = tested.filter(({ when }) => verdictMeansYes(when!.verdict!));
  const catchesNo = catchAll && yeses.length > 0 && yeses.every(({ target }) => target !== catchAll.target);
  return catchesNo ? undefined : tested.length;
}

/** The verdicts that a node can give, where its kind and its unchecked settings fix them. */
function possibleVerdicts({ draft: { kind }, settings }: LoweredNode): readonly string[] | undefined {
  if (kind === "judge" || kind === "code") return JUDGE_VERDICTS;
  if (kind === "dspy") return signatureOf(settings)?.outputs.get("verdict")?.labels;
  const labels = kind === "classify" ? entriesOf(settings.labels).map(([, label]) => label) : [];
  return labels.length > 0 ? labels : undefined;
}

/** Also reports a route for a verdict that the node never gives. */
function routesEveryVerdict(node: LoweredNode, rules: readonly Rule[], reader: Reader): boolean {
  const verdicts = possibleVerdicts(node);
  if (!verdicts) return false;
  const given = new Set(verdicts.map(normalizeWords));
  const routed = new Set<string>();
  for (const { when, path, node: owner } of rules) {
    const { verdict } = when!;
    if (verdict === undefined) continue;
    const word = normalizeWords(verdict);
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
