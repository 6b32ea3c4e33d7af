import { issueOf, refusal, warn } from "../../base/issues.ts";
import { type GraphSource, wiringOf } from "../source.ts";
import type { DrawOptions } from "../types.ts";
import { printMermaid } from "./mermaid.ts";
import { sceneOf, scenesIn } from "./scene.ts";
import { graphName } from "./wording.ts";

const CHOICES = { format: ["mermaid", "svg"], direction: ["down", "right"], theme: ["auto", "light", "dark"] };

/** Mermaid's own `maxEdges` and `maxTextSize`, which a diagram cannot raise for itself. */
const MERMAID_LIMITS = { arrows: 500, characters: 50_000 };

export async function draw(source: GraphSource, options: DrawOptions): Promise<string> {
  for (const [key, choices] of Object.entries(CHOICES)) {
    const value = options[key as keyof typeof CHOICES];
    if (value === undefined || choices.includes(value)) continue;
    throw refusal("invalid_value", [key], [`Unknown ${key} ${value}`, `Use ${choices.join(" or ")}`]);
  }
  const { format, result, direction, theme } = options;
  if (result !== undefined && !Array.isArray(result?.steps)) {
    throw refusal("invalid_value", ["result"], ["Expected the result of a run", "Read a saved one with loadResult"]);
  }
  const wiring = await wiringOf(source, options);
  const scene = sceneOf(wiring, result ? [result] : []);
  const style = { title: graphName(wiring), direction, theme, showsRun: result !== undefined };
  if (format === "svg") return (await import("./svg.ts")).printSvg(scene, style);

  const text = printMermaid(scene, style);
  const arrows = scenesIn(scene).reduce((count, { arrows }) => count + arrows.length, 0);
  if (arrows > MERMAID_LIMITS.arrows || text.length > MERMAID_LIMITS.characters) {
    const problem = `Mermaid renders at most ${MERMAID_LIMITS.arrows} arrows and ${MERMAID_LIMITS.characters} ` +
      "characters by default, and this has more";
    warn([issueOf("limit", [], [problem, "Raise its maxEdges and maxTextSize, or draw an SVG"])], options);
  }
  return text;
}
