/** What a type that writes a verdict can decide, and which of that its edges route. */
import type { Mapping } from "../base/mapping.ts";
import { normalizeWords } from "../base/words.ts";
import { requiredVerdict } from "../graph/edge.ts";
import type { WiredNode } from "../graph/wiring.ts";

/** All that the node can write to `verdict`, where its type fixes that. */
export function verdictsOf({ type, settings }: WiredNode): readonly string[] | undefined {
  return type.verdicts?.(settings as never);
}

/** The node's verdicts that no edge asks for. Unknown where the type does not fix them, or code may route them. */
export function unroutedVerdicts(node: WiredNode): string[] | undefined {
  const verdicts = verdictsOf(node);
  if (!verdicts || node.edges.some(({ condition, router }) => router || typeof condition === "function")) return;
  const routed = new Set(node.edges.flatMap((edge) => {
    const { kind, key, value } = (edge.condition ?? {}) as Mapping;
    const verdict = kind === "output" && key === "verdict" ? value : requiredVerdict(edge);
    return typeof verdict === "string" ? normalizeWords(verdict) : [];
  }));
  return verdicts.filter((verdict) => !routed.has(normalizeWords(verdict)));
}
