/** The rules that span a chain's steps. They read its wiring, so they hold whatever the chain came from. */
import type { Cursor } from "../../base/cursor.ts";
import { hintFor, type Reason } from "../../base/issues.ts";
import { snakeCase } from "../../base/mapping.ts";
import { extendsType } from "../../graph/node.ts";
import type { WiredNode, Wiring } from "../../graph/wiring.ts";
import { INPUT_NAMESPACE, parseReference, PREFIXES, STEP_FIELDS } from "./nodes/reference.ts";
import { CHAIN_STEP } from "./nodes/step.ts";
import { unsupportedIn } from "./nodes/unsupported.ts";
import { ANY_SLOT, memorySlot, memorySlotChangedBy, referencesOf } from "./nodes/uses.ts";
import { flawsIn, linksOf, type StepLinks, wavesOf } from "./wiring.ts";

const MAX_IN_CYCLE = 20;
const MAX_LOOP_DEPTH = 100;

type Steps = ReadonlyMap<string, WiredNode>;
type AllLinks = ReadonlyMap<string, StepLinks>;

/** Reports the broken rules. References are checked only if the cursor holds no issue. */
export function reviewChain(wiring: Wiring, cursor: Cursor): void {
  const { nodes, graph } = wiring;
  const isStep = (name: string): boolean => extendsType(nodes.get(name)!.type, CHAIN_STEP);
  // With other nodes among its steps, a graph may be wired in any way.
  const isOnlySteps = cursor.issues.length === 0 && [...nodes.keys()].every(isStep);
  const links = linksOf(graph);
  const numberOf = (name: string): number => links.get(name)?.number!;
  for (const [name, reason] of isOnlySteps ? flawsIn(wiring, links) : []) cursor.warn(reason, ...nodes.get(name)!.path);
  const waves = wavesOf(links);
  if (Array.isArray(waves) && waves.every(isStep)) {
    const shown = waves.length > MAX_IN_CYCLE ? [...waves.slice(0, MAX_IN_CYCLE), "...", waves[0]!] : waves;
    const cycle = shown.map((name) => numberOf(name) ?? name).join(" -> ");
    const problem = `These steps wait for each other in a cycle: ${cycle}`;
    cursor.fail("invalid_value", [problem, "To repeat steps, use loop_back_to"], ...nodes.get(waves[0]!)!.path);
  }
  for (const [path, reason] of unsupportedIn(graph)) cursor.warnAs("unsupported", reason, ...wiring.path, ...path);
  checkGroups(wiring, cursor);
  checkLoopDepth(nodes, links, cursor);
  for (const node of nodes.values()) {
    if (numberOf(node.settings.loopBackTo) > numberOf(node.name)) {
      const reason: Reason = ["A loop goes back", "Name this step or an earlier one"];
      cursor.fail("invalid_value", reason, ...node.path, "loop_back_to");
    }
    for (const inner of node.graphs) if (inner.graph.settings.chain) reviewChain(inner, cursor);
  }
  if (!isOnlySteps || cursor.issues.length > 0 || Array.isArray(waves)) return;
  const problemWith = referenceChecker(nodes, waves, links, wiring.path.length > 0);
  for (const node of nodes.values()) {
    for (const [text, key, ...rest] of referencesOf(node.settings)) {
      const reason = problemWith(text, waves.get(node.name)! + Number(key === "loopConfig"));
      if (reason) cursor.warnAs("missing_reference", reason, ...node.path, snakeCase(key as string), ...rest);
    }
  }
}

function checkGroups({ graph, path }: Wiring, cursor: Cursor): void {
  const grouped = new Set<string>();
  const groups = graph.settings.chain?.stepGroups;
  for (const [index, group] of Array.isArray(groups) ? groups.entries() : []) {
    for (const [place, name] of Array.isArray(group?.steps) ? group.steps.entries() : []) {
      const at = [...path, "chain", "step_groups", index, "steps", place];
      if (grouped.has(name)) cursor.fail("duplicate", ["The step is in a group already", "Keep it in one"], ...at);
      grouped.add(name);
    }
  }
}

/** Each loop lists its steps, so very many around one step would take memory that grows with their square. */
function checkLoopDepth(nodes: Steps, links: AllLinks, cursor: Cursor): void {
  const ends = [...nodes.values()].filter(({ settings }) => links.has(settings.loopBackTo));
  const starts = ends.map(({ settings }) => links.get(settings.loopBackTo)!.number).sort((a, b) => a - b);
  const numberOf = ({ name }: WiredNode): number => links.get(name)!.number;
  const crowded = ends.sort((a, b) => numberOf(a) - numberOf(b))
    .find((end, closed) => starts[closed + MAX_LOOP_DEPTH]! <= numberOf(end));
  if (!crowded) return;
  const reason: Reason = [`The step is in more than ${MAX_LOOP_DEPTH} loops`, "Move some into a nested chain"];
  cursor.fail("limit", reason, ...crowded.path);
}

/** Why a reference resolves in no chain at all. */
function syntaxProblem(text: string): Reason | undefined {
  const reference = parseReference(text);
  if (reference.kind === "unknown") {
    const prefix = /^\$\w*/.exec(text)![0];
    return [`${text} is no reference, so it gives null`, PREFIXES.includes(prefix) ? {} : hintFor(prefix, PREFIXES)];
  }
  const inner = PREFIXES.find((prefix) => text.includes(prefix, 1));
  if (inner && reference.kind !== "literal") {
    return [`A reference is a whole string, so ${inner} is not filled in here`, "Use a transform step's template"];
  }
  if (reference.kind !== "step" || reference.into !== "record") return undefined;
  const [field = "result", ...below] = reference.path;
  if (field === "result_data") return undefined;
  const isField = STEP_FIELDS.some((name) => name === field);
  if (isField && below.length === 0) return undefined;
  const fix = `A step's data is under $steps.${reference.number}.result_data`;
  return [`${text} gives null`, fix, isField ? {} : hintFor(field, STEP_FIELDS)];
}

/** Returns a function that says why a reference, read in some wave, cannot resolve. */
function referenceChecker(
  nodes: Steps,
  waves: ReadonlyMap<string, number>,
  links: AllLinks,
  isNested: boolean,
): (text: string, wave: number) => Reason | undefined {
  const waveOfStep = new Map<number, number>();
  const firstWrite = new Map<string, number>();
  const stepsBefore = new Array<number>(nodes.size + 2).fill(0);
  let hasLoop = false;
  for (const { name, settings } of nodes.values()) {
    const wave = waves.get(name)!;
    const slot = memorySlotChangedBy(settings);
    waveOfStep.set(links.get(name)!.number, wave);
    if (slot) firstWrite.set(slot, Math.min(wave, firstWrite.get(slot) ?? wave));
    stepsBefore[wave + 1]!++;
    hasLoop ||= settings.loopBackTo !== null;
  }
  for (let wave = 1; wave < stepsBefore.length; wave++) stepsBefore[wave]! += stepsBefore[wave - 1]!;
  // In a loop, a later step's work is there on the next pass.
  const isReady = (source: number | undefined, wave: number): boolean =>
    source !== undefined && (hasLoop || source < wave);

  return (text, wave) => {
    const flaw = syntaxProblem(text);
    if (flaw) return flaw;
    const reference = parseReference(text);
    if (reference.kind === "step" && !isReady(waveOfStep.get(reference.number), wave)) {
      return waveOfStep.has(reference.number)
        ? [`${text} gives null, as step ${reference.number} has not run by then`, "Depend on it"]
        : `${text} gives null, as no step has number ${reference.number}`;
    }
    if (reference.kind === "history" && reference.index !== undefined && !hasLoop) {
      const needed = reference.index < 0 ? -reference.index : reference.index + 1;
      if (needed <= stepsBefore[wave]!) return undefined;
      const problem = `${text} cannot resolve, as the history's length is at most ${stepsBefore[wave]} by then`;
      return [problem, "Add a dependency"];
    }
    // A nested chain is handed its memory.
    if (reference.kind !== "memory" || isNested || reference.namespace === INPUT_NAMESPACE) return undefined;
    const slots = [memorySlot(reference.namespace, reference.key), ANY_SLOT];
    if (slots.some((slot) => isReady(firstWrite.get(slot), wave))) return undefined;
    return `No earlier step writes ${text}, so it gives null unless inputs.memory holds it`;
  };
}
