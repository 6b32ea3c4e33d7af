/** Writes a scene as a Mermaid flowchart. Fills are translucent and text is left to the theme, so any theme works. */
import { addTo } from "../../base/mapping.ts";
import type { Arrow, Box, Look, Scene } from "./scene.ts";
import { HUES } from "./style.ts";
import { captionOf, linesOf, nameOf } from "./text.ts";

export function printMermaid(scene: Scene, look: Look): string {
  const direction = look.direction === "right" ? "LR" : "TD";
  const lines = [`flowchart ${direction}`];
  // Ids are made up, since a name may be a keyword such as `end`.
  const ids = new Map<Box, string>();
  const members = new Map<string, string[]>();
  const arrowStyles = new Map<string, number[]>();
  let arrows = 0;
  const file = <T>(groups: Map<string, T[]>, key: string | undefined, item: T): void => {
    if (key !== undefined) addTo(groups, key, item);
  };

  function write({ boxes, arrows: ways }: Scene, indent: string): void {
    for (const box of boxes) {
      const id = `n${ids.size}`;
      ids.set(box, id);
      file(members, classOf(box, look), id);
      if (!box.inner) lines.push(indent + id + shapeOf(box));
      else {
        lines.push(`${indent}subgraph ${id}["<b>${text(nameOf(box))}</b> · ${text(captionOf(box))}"]`);
        lines.push(`${indent}  direction ${look.direction === "right" ? "LR" : "TB"}`);
        write(box.inner, `${indent}  `);
        lines.push(`${indent}end`);
      }
    }
    for (const arrow of ways) {
      const label = linesOf(arrow).map(text).join("<br>");
      const line = arrow.conditional ? "-.->" : "-->";
      lines.push(`${indent}${ids.get(arrow.from)} ${line}${label && `|"${label}"|`} ${ids.get(arrow.to)}`);
      file(arrowStyles, styleOf(arrow, look), arrows++);
    }
  }

  write(scene, "  ");
  for (const [name, ids] of members) {
    lines.push(`  classDef ${name} ${classStyle(name)}`, `  class ${ids.join(",")} ${name}`);
  }
  for (const [style, indexes] of arrowStyles) lines.push(`  linkStyle ${indexes.join(",")} ${style}`);
  return `${lines.join("\n")}\n`;
}

function shapeOf(box: Box): string {
  if (box.family === "start" || box.family === "end") return `(["${box.name}"])`;
  const label = `"<b>${text(nameOf(box))}</b><br>${text(captionOf(box))}"`;
  return box.family === "decision" ? `{{${label}}}` : `(${label})`;
}

/** The family, then `_group` for a box that holds others, and then the outcome if a run is shown. */
function classOf({ family, inner, visits, status }: Box, { showsRun }: Look): string {
  const outcome = status === "failed" ? "_failed" : status === "paused" || status === "stopped" ? "_waiting" : "_taken";
  return (family === "start" || family === "end" ? "terminal" : family) + (inner ? "_group" : "") +
    (!showsRun ? "" : visits > 0 ? outcome : "_idle");
}

function classStyle(name: string): string {
  const parts = name.split("_");
  const hue = HUES[parts[0] as keyof typeof HUES] ?? HUES.data;
  const outcome = parts.length > 1 ? HUES[parts.at(-1) as keyof typeof HUES] : undefined;
  if (name.endsWith("_idle")) return `fill:${HUES.data}0d,stroke:${HUES.data}66,stroke-width:1px`;
  const fill = hue + (parts.includes("group") ? "0f" : "26");
  return `fill:${fill},stroke:${outcome ?? hue},stroke-width:${outcome ? 2.5 : 1.5}px`;
}

function styleOf({ taken, back }: Arrow, { showsRun }: Look): string | undefined {
  if (showsRun) {
    return taken > 0 ? `stroke:${HUES.taken},stroke-width:2.5px` : `stroke:${HUES.data}99,stroke-width:1.5px`;
  }
  return back ? `stroke:${HUES.loop},stroke-width:2px` : undefined;
}

/** Mermaid reads labels as HTML, Markdown, icons and formulas, so all that could start one becomes a character code. */
function text(plain: string): string {
  // Some versions look for these after decoding, so an invisible joiner breaks them up.
  return plain.replace(/\$(?=\$)|\\(?=n)|:(?=fa-)|ﬂ(?=°)|¶(?=ß)/g, "$&\u2060").replace(
    /[!-'*+\/:-<>@[-^`{-~]|(?<![\p{L}\p{N}])_|_(?![\p{L}\p{N}])|^[ =-]|(?<=^\d+)[.)]|(?<=www)\.|(?<=direction) | $/gu,
    (character) => `#${character.codePointAt(0)};`,
  );
}
