/** Warnings about authoring files that load, but most likely not as their authors meant. */
import type { Path, Reason } from "../../../base/issues.ts";
import { isMapping } from "../../../base/mapping.ts";
import type { NodeTypeInfo } from "../../../graph/node.ts";
import { verdictMeansYes } from "../nodes/interrupt.ts";
import { doesNothing } from "../nodes/steps.ts";
import { parseTemplate } from "../nodes/template_text.ts";
import { KINDS } from "./kinds.ts";
import type { LoweredNode, Lowering } from "./node.ts";

/** `state` is the lowered state, or a reference to it. */
export function advise(nodes: readonly LoweredNode[], state: unknown, lowering: Lowering): void {
  warnOfFallThrough(nodes, lowering);
  warnOfUnwrittenVerdicts(nodes, lowering);
  if (isMapping(state)) { for (const node of nodes) warnOfUnfilled(node, state, lowering); }
}

/** Warns of a branch whose last node has no route, and so runs on into the next branch. */
function warnOfFallThrough(nodes: readonly LoweredNode[], { rules: all, reader, indexes }: Lowering): void {
  nodes.forEach(({ draft: { name } }, index) => {
    const starts = all[index]!.map(({ target }) => indexes.get(target!) ?? -1).filter((start) => start > index);
    if (starts.length < 2) return;
    for (const start of [...new Set(starts)].sort((a, b) => a - b).slice(1)) {
      const { draft: before } = nodes[start - 1]!;
      if (before.kind === "halt" || all[start - 1]!.length > 0) continue;
      const problem = `${before.name} runs on into ${nodes[start]!.draft.name}, which is another branch of ${name}`;
      reader.warn([problem, "Give it a route, such as done, or that node if you mean it"], ...before.path);
    }
  });
}

/** Such a type routes its answer by its own settings, and writes no verdict. */
function isApprovalGate(type: NodeTypeInfo | undefined): boolean {
  return Boolean(type?.asksPerson && type.gate && !type.verdicts);
}

function mayWriteVerdict({ usage, returned, type }: LoweredNode): boolean {
  if (usage.open) return !isApprovalGate(type);
  return usage.writes.some(([field]) => field === "verdict") ||
    returned?.some(([field]) => field === "verdict") === true;
}

/** Warns of routes by verdict after a node that writes none. They would test the run's input or an earlier verdict. */
function warnOfUnwrittenVerdicts(nodes: readonly LoweredNode[], { rules, reader }: Lowering): void {
  const isWritten = nodes.some(mayWriteVerdict);
  nodes.forEach(({ draft: { name }, type, included }, index) => {
    if (!isApprovalGate(type) && (isWritten || doesNothing(type))) return;
    // A subgraph always passes on a denial.
    const rule = rules[index]!.find(({ node, when }) =>
      node && when?.verdict !== undefined && !(included && verdictMeansYes(when.verdict) === false)
    );
    const fix = isApprovalGate(type) ? "Use kind: interrupt" : "Put a judge or classify node after it, and route that";
    if (rule) reader.warn([`${name} does not write verdict, so its answer picks no route`, fix], ...rule.path);
  });
}

/** Warns of a `{field}` outside a template, which would reach the model, tool or person as typed. */
function warnOfUnfilled({ draft, settings }: LoweredNode, state: object, { reader }: Lowering): void {
  const check = (text: unknown, fix: string, ...setting: Path): void => {
    if (typeof text !== "string" || !text.includes("{") || !KINDS.has(draft.kind!)) return;
    for (const part of parseTemplate(text).parts) {
      if (typeof part === "string" || !Object.hasOwn(state, part.field)) continue;
      const reason: Reason = [`Only a template and instructions fill {${part.field}}, so here it stays as typed`, fix];
      return reader.warn(reason, ...draft.configPath, ...setting);
    }
  };
  const useTemplate = "Fill it in a template node, and make that this node's input";
  check(settings.rubric, useTemplate, "rubric");
  check(settings.prompt, "List the field under show", "prompt");
  const fixed = settings.static;
  if (isMapping(fixed)) { for (const name in fixed) check(fixed[name], "Name the field under inputs", "static", name); }
}
