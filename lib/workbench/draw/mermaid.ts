/** Writes a scene as a Mermaid flowchart. Fills are translucent and text is left to the theme, so any theme works. */
import { appendTo } from "../../base/mapping.ts";
import { type Arrow, type Box, isTerminal, type Scene } from "./scene.ts";
import { captionOf, HUES, linesOf, nameOf, outcomeOf, type PictureStyle } from "./style.ts";

export function printMermaid(scene: Scene, style: PictureStyle): string {
  const direction = style.direction === "right" ? "LR" : "TD";
  const lines = [`flowchart ${direction}`];
  // Ids are made up, since a name may be a keyword such as `end`.
  const ids = new Map<Box, string>();
  const classes = new Map<string, Box[]>();
  const arrowStyles = new Map<string | undefined, number[]>();
  let arrows = 0;

  function write({ boxes, arrows: ways }: Scene, indent: string): void {
    for (const box of boxes) {
      const id = `n${ids.size}`;
      ids.set(box, id);
      appendTo(classes, classOf(box, style), box);
      if (!box.inner) lines.push(indent + id + shapeOf(box));
      else {
        lines.push(`${indent}subgraph ${id}["<b>${text(nameOf(box))}</b> · ${text(captionOf(box))}"]`);
        lines.push(`${indent}  direction ${style.direction === "right" ? "LR" : "TB"}`);
        write(box.inner, `${indent}  `);
        lines.push(`${indent}end`);
      }
    }
    for (const arrow of ways) {
      const label = linesOf(arrow).map(text).join("<br>");
      const line = arrow.conditional ? "-.->" : arrow.parallel ? "==>" : "-->";
      lines.push(`${indent}${ids.get(arrow.from)} ${line}${label && `|"${label}"|`} ${ids.get(arrow.to)}`);
      appendTo(arrowStyles, styleOf(arrow, style), arrows++);
    }
  }

  write(scene, "  ");
  for (const [name, boxes] of classes) {
    const members = boxes.map((box) => ids.get(box)).join(",");
    lines.push(`  classDef ${name} ${classStyle(boxes[0]!, style)}`, `  class ${members} ${name}`);
  }
  for (const [style, indexes] of arrowStyles) if (style) lines.push(`  linkStyle ${indexes.join(",")} ${style}`);
  return `${lines.join("\n")}\n`;
}

function shapeOf(box: Box): string {
  if (isTerminal(box)) return `(["${box.name}"])`;
  const label = `"<b>${text(nameOf(box))}</b><br>${text(captionOf(box))}"`;
  return box.family === "decision" ? `{{${label}}}` : `(${label})`;
}

/** The family, then `_group` for a box that holds others, and then the outcome if a run is shown. */
function classOf(box: Box, { showsRun }: PictureStyle): string {
  return (isTerminal(box) ? "terminal" : box.family) + (box.inner ? "_group" : "") +
    (showsRun ? `_${outcomeOf(box)}` : "");
}

function classStyle(box: Box, { showsRun }: PictureStyle): string {
  const outcome = showsRun && outcomeOf(box);
  if (outcome === "idle") return `fill:${HUES.data}0d,stroke:${HUES.data}66,stroke-width:1px`;
  const hue = HUES[box.family as keyof typeof HUES] ?? HUES.data;
  return `fill:${hue}${box.inner ? "0f" : "26"},stroke:${outcome ? HUES[outcome] : hue},stroke-width:${
    outcome ? 2.5 : 1.5
  }px`;
}

function styleOf({ taken, back, parallel }: Arrow, { showsRun }: PictureStyle): string | undefined {
  if (showsRun) {
    return taken > 0
      ? `stroke:${HUES.taken},stroke-width:${parallel ? 4 : 2.5}px`
      : `stroke:${HUES.data}99,stroke-width:1.5px`;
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
