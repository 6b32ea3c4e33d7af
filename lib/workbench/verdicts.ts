/** What the built-in types that decide something can decide. */
import type { Mapping } from "../base/mapping.ts";
import { foldWords } from "../base/verdict.ts";
import { JUDGE_VERDICTS } from "../dialects/stargraph/nodes/presets.ts";
import { type Gate, GATES } from "../nodes/approval/gate.ts";
import type { FlowEdge, FlowNode } from "./flow.ts";

export function gateOf(node: FlowNode): Gate | undefined {
  for (const type in GATES) if (node.is(type)) return GATES[type as keyof typeof GATES];
}

/** All that the node can write to `verdict`, where its type fixes that. */
export function verdictsOf(node: FlowNode): readonly string[] | undefined {
  if (node.is("std.judge") || node.is("std.code")) return JUDGE_VERDICTS;
  const labels = node.is("std.classify") ? node.setting("labels") : undefined;
  return Array.isArray(labels) && labels.every((label) => typeof label === "string") ? labels : undefined;
}

/** The verdict that an edge asks for, if it asks for one. */
export function verdictAt({ condition }: FlowEdge): string | undefined {
  const verdict = condition?.kind === "state" ? (condition.fields as Mapping).verdict : undefined;
  return typeof verdict === "string" ? verdict : undefined;
}

/** The node's verdicts that no edge asks for. Unknown where the type does not fix them, or code may route them. */
export function unroutedVerdicts(node: FlowNode): string[] | undefined {
  const verdicts = verdictsOf(node);
  if (
    !verdicts || node.edges.some(({ condition, router }) => router || condition?.ref)
  ) return undefined;
  const routed = new Set(node.edges.flatMap((edge) => {
    const verdict = edge.condition?.kind === "output" && edge.condition.key === "verdict"
      ? edge.condition.value
      : verdictAt(edge);
    return typeof verdict === "string" ? foldWords(verdict) : [];
  }));
  return verdicts.filter((verdict) => !routed.has(foldWords(verdict)));
}
