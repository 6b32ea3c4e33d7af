/** Warnings about what is legal, and seldom meant. */
import type { Path, Reason } from "../../../base/issues.ts";
import { isMapping } from "../../../base/mapping.ts";
import type { NodeTypeInfo } from "../../../graph/node.ts";
import { approvalIn } from "../nodes/interrupt.ts";
import { doesNothing } from "../nodes/steps.ts";
import { parseTemplate } from "../nodes/template_text.ts";
import { KINDS } from "./kinds.ts";
import type { MountedNode } from "./mount.ts";
import type { Surroundings } from "./node.ts";

/** `state` is the lowered state, or a reference to it. */
export function advise(nodes: readonly MountedNode[], state: unknown, around: Surroundings): void {
  warnOfSpills(nodes, around);
  warnOfIdleRoutes(nodes, around);
  if (isMapping(state)) { for (const node of nodes) warnOfUnfilled(node, state, around); }
}

/** One branch that runs on into another. */
function warnOfSpills(nodes: readonly MountedNode[], { rules: all, reader, places }: Surroundings): void {
  nodes.forEach(({ draft: { name } }, index) => {
    const rules = all[index]!;
    if (rules.length < 2 || index + 2 >= nodes.length) return;
    const starts = rules.map(({ target }) => places.get(target!) ?? -1).filter((place) => place > index);
    if (starts.length < 2) return;
    for (const start of [...new Set(starts)].sort((a, b) => a - b).slice(1)) {
      const { draft: before } = nodes[start - 1]!;
      if (before.kind === "halt" || all[start - 1]!.length > 0) continue;
      const reason: Reason = [
        `${before.name} runs on into ${nodes[start]!.draft.name}, which is another branch of ${name}`,
        "Give it a route, such as done, or that node if you mean it",
      ];
      reader.warn(reason, ...before.path);
    }
  });
}

/** Such a type routes its answer by its own settings, and writes no verdict. */
function isApprovalGate(type: NodeTypeInfo | undefined): boolean {
  return Boolean(type?.asksPerson && type.gate && !type.verdicts);
}

function mayWriteVerdict({ usage, offers, type }: MountedNode): boolean {
  if (usage.open) return !isApprovalGate(type);
  return usage.writes.some(([field]) => field === "verdict") || offers?.some(([field]) => field === "verdict") === true;
}

/** Routes that seem to go by a node's answer, and go by the run's input or an earlier verdict. */
function warnOfIdleRoutes(nodes: readonly MountedNode[], { rules, reader }: Surroundings): void {
  const isWritten = nodes.some(mayWriteVerdict);
  nodes.forEach(({ draft: { name }, type, included }, index) => {
    if (!isApprovalGate(type) && (isWritten || doesNothing(type))) return;
    // A subgraph always passes on a denial.
    const rule = rules[index]!.find(({ node, when }) =>
      node && when?.verdict !== undefined && !(included && approvalIn(when.verdict) === false)
    );
    const fix = isApprovalGate(type) ? "Use kind: interrupt" : "Put a judge or classify node after it, and route that";
    if (rule) reader.warn([`${name} does not write verdict, so its answer picks no route`, fix], ...rule.path);
  });
}

/** A `{field}` outside a template, which would reach the model, tool or person as typed. */
function warnOfUnfilled({ draft, settings }: MountedNode, state: object, { reader }: Surroundings): void {
  const check = (text: unknown, fix: string, ...setting: Path): void => {
    if (typeof text !== "string" || !text.includes("{") || !KINDS.has(draft.kind!)) return;
    for (const part of parseTemplate(text).parts) {
      if (typeof part === "string" || !Object.hasOwn(state, part.field)) continue;
      const reason: Reason = [`Only a template fills {${part.field}}, so here it stays as typed`, fix];
      return reader.warn(reason, ...draft.configPath, ...setting);
    }
  };
  const useTemplate = "Fill it in a template node, and make that this node's input";
  check(settings.instructions, useTemplate, "instructions");
  check(settings.rubric, useTemplate, "rubric");
  check(settings.prompt, "List the field under show", "prompt");
  const fixed = settings.static;
  if (isMapping(fixed)) { for (const name in fixed) check(fixed[name], "Name the field under inputs", "static", name); }
}
