/** Explains, for each live value, the nearest thing it reaches that cannot be saved. */
import { getOrCreate } from "../../collections.ts";
import type { Package } from "../packages/resolve.ts";
import { ITS_PROTOTYPE, type Refusal, type Step, type ValueNode } from "./graph.ts";
import type { SaveSession } from "./pass.ts";

/** One link on the shortest way to a refused node. */
interface Link {
  readonly step: Step;
  readonly to: ValueNode;
}

const MAX_STEPS_SHOWN = 12;
/** A shorter name in a package is likely to be minified. */
const MIN_NAME_LENGTH = 3;

/** The message for each root that reaches a refused node. */
export async function explain(
  session: SaveSession,
  roots: readonly ValueNode[],
  nodes: ReadonlySet<ValueNode>,
): Promise<Map<ValueNode, string>> {
  const next = new Map<ValueNode, Link | undefined>(
    [...nodes].filter((node) => node.refusal).map((node) => [node, undefined]),
  );
  const messages = new Map<ValueNode, string>();
  if (next.size === 0) return messages;
  const holders = new Map<ValueNode, [ValueNode, Step][]>();
  for (const node of nodes) {
    for (const { to, step } of node.edges) getOrCreate(holders, to, () => []).push([node, step]);
  }
  for (const to of next.keys()) {
    for (const [holder, step] of holders.get(to) ?? []) if (!next.has(holder)) next.set(holder, { step, to });
  }
  const exports = [...nodes].some((node) => node.package) ? await session.imported.allExports() : new Map();
  for (const root of roots.filter((root) => next.has(root))) {
    const links: Link[] = [{ step: { kind: "part", name: "" }, to: root }];
    for (let link = next.get(root); link; link = next.get(link.to)) links.push(link);
    messages.set(root, message(session, links, exports));
  }
  return messages;
}

function message(session: SaveSession, links: readonly Link[], exports: ReadonlyMap<unknown, Package>): string {
  const ownerOf = (node: ValueNode) => exports.get(node.value) ?? packageOf(node);
  const refusal = links.at(-1)!.to.refusal!;
  const lastOfProject = links.findLastIndex(({ to }) => to.isProjectCode);
  const start = links.findIndex(({ to }, index) => index > lastOfProject && ownerOf(to));
  const isPackages = start >= 0 && refusal.cause !== "shared";
  const last = refusal.step ? [refusal.step] : [];
  const chain = chainOf(session, isPackages ? links.slice(0, start + 1) : links, isPackages ? [] : last);
  const subject = chain ? `${chain[0]!.toUpperCase()}${chain.slice(1)}` : "This value";
  if (!isPackages) return sentences(`${subject} ${refusal.problem}`, refusal.fix, refusal.override);

  const inside = links.slice(start + 1);
  const { name } = ownerOf(links[start]!.to)!;
  const culprit = links.findLast(({ to }) => to.package)?.to.package?.name ?? name;
  const imported = new Set(exports.values());
  const nearestImported = links.findLast(({ to }) => imported.has(to.package!))?.to.package;
  const step = [...inside.map((link) => link.step), ...last].at(-1);
  const isReadable = step && step.kind !== "item" && String(step.name).length >= MIN_NAME_LENGTH;
  const part = !step ? "" : isReadable && step.kind !== "part" ? `its ${stepText(session, step)} ` : "a part of it ";
  const problem = refusal.cause === "file" ? "holds a path to the package's own files" : refusal.problem;
  const isOwnState = refusal.cause === "code" || refusal.cause === "file" || inside.some(({ step }) => step.common) ||
    last[0]?.common === true || exports.has(links[start]!.to.value);
  return sentences(
    `${subject} comes from the package ${name}, and ${part}${culprit === name ? "" : `(in ${culprit}) `}${problem}`,
    adviceFor(session, refusal, { name: nearestImported?.name ?? name, isOwnState }),
    refusal.cause === "secret" ? refusal.override : undefined,
  );
}

/** An object may have no class, and inherit from a plain object with a package's methods. */
function packageOf(node: ValueNode): Package | undefined {
  const parent = node.edges.find(({ step }) => step === ITS_PROTOTYPE)?.to;
  if (node.package || !parent || node.isProjectCode) return node.package;
  return parent.edges.find(({ step, to }) => step.kind === "property" && to.package)?.to.package ?? packageOf(parent);
}

/** An object can be made later. What is the package's own has to come from the loading process's copy of it. */
function adviceFor(
  { imported }: SaveSession,
  refusal: Refusal,
  { name, isOwnState }: { name: string; isOwnState: boolean },
): string {
  if (refusal.cause === "patch") return refusal.fix;
  if (!isOwnState) {
    const keys = refusal.cause === "secret" ? ", reading any key there from the environment" : "";
    return `Make it with \`lazy(() => ...)\`${keys}, so that only the way to make it is saved`;
  }
  const register = `${name} in \`modules\`, and set it up in the process that loads`;
  return imported.importsAll || refusal.cause === "secret"
    ? `Pass ${register}`
    : `Save with \`bundledSource({ packages: "import" })\`, or pass ${register}`;
}

/** The steps as text. What lies within a package is left out. */
function chainOf(session: SaveSession, links: readonly Link[], last: readonly Step[]): string {
  const parts: string[] = [];
  let isInside = false;
  for (const { step, to } of links) {
    if (!isInside) parts.push(stepText(session, step));
    if (!isInside && to.package && to !== links.at(-1)!.to) parts.push(`a part of ${to.package.name}`);
    isInside = (isInside || to.package !== undefined) && !to.isProjectCode;
  }
  const chain = [...parts, ...last.map((step) => stepText(session, step))].filter((text) => text !== "");
  if (chain.length > MAX_STEPS_SHOWN) chain.splice(MAX_STEPS_SHOWN / 2, chain.length - MAX_STEPS_SHOWN, "...");
  return chain.join(" > ");
}

function stepText({ secrets }: SaveSession, { kind, name }: Step): string {
  const shown = secrets.suspicion(String(name)) ? "(secret)" : String(name).slice(0, 80);
  return kind === "part" ? shown : `${kind} ${shown}`;
}

function sentences(...parts: (string | undefined)[]): string {
  return parts.filter(Boolean).join(". ");
}
