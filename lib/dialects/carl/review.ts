/** The rules that span a chain's steps. They read the native document, so they hold whatever the chain came from. */
import { type Issue, type IssueCode, issueOf, type Path, type Reason, suggest } from "../../base/issues.ts";
import { isMapping, type Mapping, snakeCase } from "../../base/mapping.ts";
import { byTypeName } from "../../codec/catalog.ts";
import type { NodeTypeInfo } from "../../graph/node.ts";
import { INPUT_NAMESPACE, numbersOf, parseReference, PREFIXES, STEP_FIELDS } from "./nodes/reference.ts";
import { referencesOf, type SettingOf, slotChangedBy, slotOf } from "./nodes/uses.ts";
import { dependenciesIn, targetsIn, wavesOf } from "./wiring.ts";
import * as types from "./nodes/types.ts";

export const STEP_TYPES: ReadonlyMap<string, NodeTypeInfo> = byTypeName<NodeTypeInfo>(Object.values(types));

/** Where findings go. References are looked at only while it holds no issue. */
export interface Findings {
  readonly issues: Issue[];
  readonly warnings: Issue[];
}

const MOST_IN_CYCLE = 20;

export function reviewChain(document: Mapping, findings: Findings, at: Path = []): void {
  const report = (to: Issue[], code: IssueCode, reason: Reason, ...path: Path): unknown =>
    to.push(issueOf(code, [...at, ...path], reason));
  const nodes = new Map(Object.entries(document.nodes ?? {}).filter(([, node]) => isMapping(node))) as Nodes;
  // With other nodes among its steps, a graph may be wired in any way.
  const isPure = findings.issues.length === 0 &&
    [...nodes.values()].every(({ type }) => STEP_TYPES.has(type as string));
  const dependencies = dependenciesIn(document, (name, message) => {
    if (isPure) report(findings.warnings, "ignored", message, "nodes", name);
  });
  const waves = wavesOf(dependencies);
  const numbers = numbersOf(dependencies.keys());
  if (Array.isArray(waves) && waves.every((name) => STEP_TYPES.has(nodes.get(name)?.type as string))) {
    const shown = waves.length > MOST_IN_CYCLE ? [...waves.slice(0, MOST_IN_CYCLE), "...", waves[0]!] : waves;
    const cycle = shown.map((name) => numbers.get(name) ?? name).join(" -> ");
    const reason: Reason = [
      `These steps wait for each other in a cycle: ${cycle}`,
      "To repeat steps, use loop_back_to",
    ];
    report(findings.issues, "invalid_value", reason, "nodes", waves[0]!);
  }

  const grouped = new Set<unknown>();
  const groups = (document.chain as Mapping | undefined)?.step_groups;
  for (const [index, group] of Array.isArray(groups) ? groups.entries() : []) {
    for (const [place, name] of Array.isArray(group?.steps) ? group.steps.entries() : []) {
      const path = ["chain", "step_groups", index, "steps", place];
      if (grouped.has(name)) {
        report(findings.issues, "duplicate", ["The step is in a group already", "Keep it in one"], ...path);
      }
      grouped.add(name);
    }
  }
  for (const [name, { loop_back_to: start, sub_chain, agents }] of nodes) {
    if (start !== undefined && numbers.get(start as string)! > numbers.get(name)!) {
      const reason: Reason = ["A loop goes back", "Name this step or an earlier one"];
      report(findings.issues, "invalid_value", reason, "nodes", name, "loop_back_to");
    }
    if (isChain(sub_chain)) reviewChain(sub_chain, findings, [...at, "nodes", name, "sub_chain"]);
    for (const [agent, chain] of isMapping(agents) ? Object.entries(agents) : []) {
      if (isChain(chain)) reviewChain(chain, findings, [...at, "nodes", name, "agents", agent]);
    }
  }
  if (!isPure || findings.issues.length > 0 || Array.isArray(waves)) return;
  for (const [outer, inner] of rivalLoops(nodes, dependencies, waves, numbers)) {
    const number = numbers.get(inner);
    const reason: Reason = [
      `Step ${number} loops inside this loop, and both could be going round at once`,
      `Depend on ${number}`,
    ];
    report(findings.issues, "invalid_value", reason, "nodes", outer, "loop_back_to");
  }
  const doubt = doubter(nodes, waves, numbers, at.length > 0);
  for (const [name, node] of nodes) {
    for (const [text, key, ...rest] of referencesOf(settingsIn(node), "condition_key")) {
      const message = doubt(text, waves.get(name)! + Number(key === "loopConfig"));
      if (message) {
        report(findings.warnings, "missing_reference", message, "nodes", name, snakeCase(key as string), ...rest);
      }
    }
  }
}

type Nodes = Map<string, Mapping>;

/** The ends of loops that do not wait for a loop inside them. Loops on a conditional's branches take turns. */
function* rivalLoops(
  nodes: Nodes,
  dependencies: ReadonlyMap<string, readonly string[]>,
  waves: ReadonlyMap<string, number>,
  numbers: ReadonlyMap<string, number>,
): Generator<[outer: string, inner: string]> {
  const ends = [...nodes.keys()].filter((name) => nodes.get(name)!.loop_back_to !== undefined);
  if (ends.length < 2) return;
  const onBranch = new Set([...nodes.values()].flatMap(targetsIn));
  for (const name of [...nodes.keys()].sort((a, b) => waves.get(a)! - waves.get(b)!)) {
    if (dependencies.get(name)!.some((earlier) => onBranch.has(earlier))) onBranch.add(name);
  }
  const outermost: string[] = [];
  for (const end of ends.sort((a, b) => numbers.get(a)! - numbers.get(b)!)) {
    const start = numbers.get(nodes.get(end)!.loop_back_to as string)!;
    const inners = outermost.splice(outermost.findLastIndex((name) => numbers.get(name)! < start) + 1);
    const earliest = inners.reduce((wave, name) => Math.min(wave, waves.get(name)!), Infinity);
    const awaited = new Set([end]);
    for (const name of awaited) {
      for (const earlier of dependencies.get(name)!) if (waves.get(earlier)! >= earliest) awaited.add(earlier);
    }
    for (const inner of inners) {
      if (!awaited.has(inner) && !(onBranch.has(inner) && onBranch.has(end))) yield [end, inner];
    }
    outermost.push(end);
  }
}

function isChain(value: unknown): value is Mapping {
  return isMapping(value) && isMapping(value.chain);
}

function settingsIn(node: Mapping): SettingOf {
  const { byKey } = STEP_TYPES.get(node.type as string)!.fields;
  return (key) => {
    const field = byKey.get(key);
    return field && (node[field.fileKey] ?? field.plainDefault);
  };
}

/** Why a reference resolves in no chain at all. */
function flawIn(text: string): string | undefined {
  const reference = parseReference(text);
  if (reference.kind === "unknown") {
    const prefix = /^\$\w*/.exec(text)![0];
    return `${text} is no reference, so it gives null${PREFIXES.includes(prefix) ? "" : suggest(prefix, PREFIXES)}`;
  }
  const inner = PREFIXES.find((prefix) => text.includes(prefix, 1));
  if (inner && reference.kind !== "literal") {
    return `A reference is a whole string, so ${inner} is not filled in here. Use a transform step's template`;
  }
  if (reference.kind !== "step" || reference.into !== "record") return undefined;
  const [field = "result", ...below] = reference.path;
  if (field === "result_data") return undefined;
  const isField = STEP_FIELDS.some((name) => name === field);
  if (isField && below.length === 0) return undefined;
  const fix = `A step's data is under $steps.${reference.number}.result_data`;
  return `${text} gives null. ${fix}${isField ? "" : suggest(field, STEP_FIELDS)}`;
}

/** Gives a function that says why a reference, read in some wave, cannot resolve. */
function doubter(
  nodes: Nodes,
  waves: ReadonlyMap<string, number>,
  numbers: ReadonlyMap<string, number>,
  isNested: boolean,
): (text: string, wave: number) => string | undefined {
  const waveOfStep = new Map<number, number>();
  const firstWrite = new Map<string, number>();
  const stepsBefore = new Array<number>(nodes.size + 2).fill(0);
  let hasLoop = false;
  for (const [name, node] of nodes) {
    const wave = waves.get(name)!;
    const slot = slotChangedBy(settingsIn(node));
    waveOfStep.set(numbers.get(name)!, wave);
    if (slot) firstWrite.set(slot, Math.min(wave, firstWrite.get(slot) ?? wave));
    stepsBefore[wave + 1]!++;
    hasLoop ||= node.loop_back_to !== undefined;
  }
  for (let wave = 1; wave < stepsBefore.length; wave++) stepsBefore[wave]! += stepsBefore[wave - 1]!;
  // In a loop, a later step's work is there on the next pass.
  const isReady = (source: number | undefined, wave: number): boolean =>
    source !== undefined && (hasLoop || source < wave);

  return (text, wave) => {
    const flaw = flawIn(text);
    if (flaw) return flaw;
    const reference = parseReference(text);
    if (reference.kind === "step" && !isReady(waveOfStep.get(reference.number), wave)) {
      return waveOfStep.has(reference.number)
        ? `${text} gives null, as step ${reference.number} has not run by then. Depend on it`
        : `${text} gives null, as no step has number ${reference.number}`;
    }
    if (reference.kind === "history" && reference.index !== undefined && !hasLoop) {
      const needed = reference.index < 0 ? -reference.index : reference.index + 1;
      if (needed <= stepsBefore[wave]!) return undefined;
      return `${text} cannot resolve, as the history's length is at most ${
        stepsBefore[wave]
      } by then. Add a dependency`;
    }
    // A nested chain is handed its memory.
    if (reference.kind !== "memory" || isNested || reference.namespace === INPUT_NAMESPACE) return undefined;
    if (isReady(firstWrite.get(slotOf(reference.namespace, reference.key)), wave)) return undefined;
    return `No earlier step writes ${text}, so it gives null unless inputs.memory holds it`;
  };
}
