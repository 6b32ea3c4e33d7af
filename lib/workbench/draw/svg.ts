/** Writes a scene as one SVG with no script, link or font of its own. */
import { refusal } from "../../base/issues.ts";
import type { Layout, PlacedArrow, PlacedBox, Point, Rectangle } from "./layout.ts";
import { layOut, METRICS, widthOf } from "./layout.ts";
import { isTerminal, type Scene, scenesIn } from "./scene.ts";
import { captionOf, HUES, linesOf, nameOf, oneLine, outcomeOf, type PictureStyle } from "./style.ts";

/** Layout takes more than linear time. An arrow counts once for each rank that it spans. */
const MAX = { boxes: 500, spans: 2000 };
const MARGIN = 24;
const TITLE_HEIGHT = 30;
const HEAD = { length: 8, width: 4 };
const CORNER = 10;

const SURFACES = {
  light: { page: "#ffffff", ink: "#1b2230", faint: "#586275", frame: "#e2e6ec", tint: 0.1 },
  dark: { page: "#0f131a", ink: "#e8ecf3", faint: "#a3adbf", frame: "#29303c", tint: 0.18 },
};

export function printSvg(scene: Scene, style: PictureStyle): string {
  checkSize(scene);
  const layout = layOut(scene, style.direction === "right");
  const title = oneLine(style.title, 60);
  const width = Math.ceil(Math.max(layout.width, widthOf(title, 13) * METRICS.bold) + 2 * MARGIN);
  const height = Math.ceil(layout.height + TITLE_HEIGHT + 2 * MARGIN);
  const theme = style.theme ?? "auto";
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" class="graphkeep graphkeep-${theme}" width="${width}" height="${height}" ` +
    `viewBox="0 0 ${width} ${height}" role="img">`,
    `<title>${escaped(title)}</title>`,
    `<style>\n${styleSheet(theme)}\n</style>`,
    `<rect class="page" x=".5" y=".5" width="${width - 1}" height="${height - 1}" rx="12"/>`,
    text("heading", { x: MARGIN, y: MARGIN + 6 }, title),
    ...drawLayout(layout, { x: (width - layout.width) / 2, y: MARGIN + TITLE_HEIGHT }, style),
    "</svg>\n",
  ].join("\n");
}

function checkSize(scene: Scene): void {
  let [boxes, spans] = [0, 0];
  for (const part of scenesIn(scene)) {
    boxes += part.boxes.filter((box) => !isTerminal(box)).length;
    for (const { from, to, back } of part.arrows) spans += back ? 1 : to.depth - from.depth;
  }
  if (boxes <= MAX.boxes && spans <= MAX.spans) return;
  throw refusal("limit", [], [
    `An SVG holds at most ${MAX.boxes} nodes, with arrows that span ${MAX.spans} rows in all. ` +
    `This graph has ${boxes} and ${spans}`,
    "Draw it as Mermaid, or draw a part",
  ]);
}

/** Every rule is scoped, so that a picture can stand inline in a page, beside one of another theme. */
function styleSheet(theme: NonNullable<PictureStyle["theme"]>): string {
  const scoped = (rules: readonly string[]): string => rules.map((rule) => `.graphkeep-${theme} ${rule}`).join("\n");
  const surface = ({ page, ink, faint, frame, tint }: typeof SURFACES.light): string[] => [
    `.page{fill:${page};stroke:${frame}}`,
    `.under{fill:${page}}`,
    `.name{fill:${ink}}`,
    `.card{fill-opacity:${tint}}`,
    `.group>.card{fill-opacity:${tint / 3}}`,
    ...["caption", "heading", "label text"].map((part) => `.${part}{fill:${faint}}`),
    `.label rect{fill:${page};stroke:${frame}}`,
  ];
  const { data } = HUES;
  const byHue = (names: (keyof typeof HUES)[], rules: (name: string, hue: string) => string | string[]): string[] =>
    names.flatMap((name) => rules(name, HUES[name]));
  const shapes = scoped([
    "text{font-family:Helvetica,Arial,'Liberation Sans',sans-serif;text-anchor:middle}",
    `.name{font-size:${METRICS.name}px;font-weight:600}`,
    `.caption{font-size:${METRICS.caption}px}`,
    `.label text{font-size:${METRICS.label}px}`,
    ".heading{font-size:13px;font-weight:600;text-anchor:start}",
    ".group>text{text-anchor:start}",
    `.card{fill:${data};stroke:${data};stroke-width:1.25}`,
    ...byHue(["model", "decision", "person", "tool"], (name, hue) => `.${name}>.card{fill:${hue};stroke:${hue}}`),
    `.line{fill:none;stroke:${data};stroke-width:1.5}`,
    `.head{fill:${data}}`,
    ".conditional>.line{stroke-dasharray:5 4}",
    ...byHue(["loop", "taken"], (name, hue) => [`.${name}>.line{stroke:${hue}}`, `.${name}>.head{fill:${hue}}`]),
    ".taken>.line{stroke-width:2.25}",
    ".parallel>.line{stroke-width:3.5}",
    ...byHue(["taken", "failed", "waiting"], (name, hue) => `.${name}>.card{stroke:${hue};stroke-width:2.25}`),
    ".idle>:not(g):not(.under){opacity:.45}",
  ]);
  const dark = scoped(surface(SURFACES.dark));
  const colours = theme === "dark" ? dark : scoped(surface(SURFACES.light));
  return [shapes, colours, ...theme === "auto" ? [`@media (prefers-color-scheme:dark){\n${dark}\n}`] : []].join("\n");
}

function drawLayout({ boxes, arrows }: Layout, corner: Point, style: PictureStyle): string[] {
  // Arrows that the run took are drawn last, so that they lie on top.
  const inOrder = arrows.toSorted((a, b) => Math.sign(a.arrow.taken) - Math.sign(b.arrow.taken));
  return [
    `<g transform="translate(${at(corner)})">`,
    ...inOrder.map((arrow) => drawArrow(arrow, style)),
    ...boxes.flatMap((box) => drawBox(box, style)),
    ...arrows.flatMap((arrow) => drawLabel(arrow, style)),
    "</g>",
  ];
}

function drawBox(placed: PlacedBox, style: PictureStyle): string[] {
  const { box, inner, x, y, width, height } = placed;
  const classes = [box.family, inner && "group", style.showsRun && outcomeOf(box)];
  const open = `<g class="${classes.filter(Boolean).join(" ")}">`;
  if (isTerminal(box)) {
    return [open + rectangle(placed, height / 2, "card") + text("caption", { x, y: y + 3.5 }, box.name) + "</g>"];
  }
  const top = y - height / 2;
  const left = inner ? x - width / 2 + METRICS.padding : x;
  const tooltip = [oneLine(box.name, 200), oneLine(box.description, 300)].filter(Boolean).join("\n");
  return [
    `${open}<title>${escaped(tooltip)}</title>`,
    rectangle(placed, inner ? 12 : 9, "under") + rectangle(placed, inner ? 12 : 9, "card"),
    text("name", { x: left, y: top + 22 }, nameOf(box)) + text("caption", { x: left, y: top + 38 }, captionOf(box)),
    ...inner ? drawLayout(inner, { x: x - inner.width / 2, y: top + METRICS.header }, style) : [],
    "</g>",
  ];
}

function drawArrow({ arrow, points }: PlacedArrow, style: PictureStyle): string {
  const sideways = style.direction === "right";
  const [before, tip] = points.slice(-2) as [Point, Point];
  const heading = arrow.back
    ? { x: Math.sign(tip.x - before.x), y: Math.sign(tip.y - before.y) }
    : { x: Number(sideways), y: Number(!sideways) };
  const neck = { x: tip.x - heading.x * HEAD.length, y: tip.y - heading.y * HEAD.length };
  const wings = [HEAD.width, -HEAD.width].map((out) => ({ x: neck.x + heading.y * out, y: neck.y + heading.x * out }));
  const line = [...points.slice(0, -1), neck];
  const state = style.showsRun ? arrow.taken > 0 ? "taken" : "idle" : arrow.back && "loop";
  const classes = ["arrow", arrow.conditional && "conditional", arrow.parallel && "parallel", state].filter(Boolean)
    .join(" ");
  return `<g class="${classes}"><path class="line" d="${arrow.back ? cornered(line) : curved(line, sideways)}"/>` +
    `<path class="head" d="M${[tip, ...wings].map(at).join(" ")}Z"/></g>`;
}

/** A smooth path that goes through each point in the direction of the flow. */
function curved(points: readonly Point[], sideways: boolean): string {
  return points.map((point, index) => {
    const before = points[index - 1];
    if (!before) return `M${at(point)}`;
    const handles = [before, point].map(({ x, y }) =>
      sideways ? { x: (before.x + point.x) / 2, y } : { x, y: (before.y + point.y) / 2 }
    );
    return before.x === point.x || before.y === point.y ? `L${at(point)}` : `C${[...handles, point].map(at).join(" ")}`;
  }).join("");
}

/** A path of straight lines with rounded corners. */
function cornered(points: readonly Point[]): string {
  return points.map((point, index) => {
    const [before, after] = [points[index - 1], points[index + 1]];
    if (!before || !after) return `${before ? "L" : "M"}${at(point)}`;
    const distance = (other: Point): number => Math.hypot(other.x - point.x, other.y - point.y);
    const radius = Math.min(CORNER, distance(before) / 2, distance(after) / 2);
    const towards = ({ x, y }: Point): string =>
      at({ x: point.x + Math.sign(x - point.x) * radius, y: point.y + Math.sign(y - point.y) * radius });
    return `L${towards(before)}Q${at(point)} ${towards(after)}`;
  }).join("");
}

function drawLabel({ arrow, label }: PlacedArrow, { showsRun }: PictureStyle): string[] {
  if (!label) return [];
  const top = label.y - label.height / 2;
  const lines = linesOf(arrow).map((line, index) => text("", { x: label.x, y: top + 14 + index * METRICS.line }, line));
  const classes = showsRun && arrow.taken === 0 ? "label idle" : "label";
  return [`<g class="${classes}">${rectangle(label, 6, "under")}${lines.join("")}</g>`];
}

function rectangle({ x, y, width, height }: Rectangle, radius: number, className: string): string {
  return `<rect class="${className}" x="${round(x - width / 2)}" y="${round(y - height / 2)}" ` +
    `width="${round(width)}" height="${round(height)}" rx="${round(radius)}"/>`;
}

function text(className: string, { x, y }: Point, content: string): string {
  return `<text${className && ` class="${className}"`} x="${round(x)}" y="${round(y)}">${escaped(content)}</text>`;
}

function escaped(plain: string): string {
  return plain.replace(/[<>&"']/g, (character) => `&#${character.charCodeAt(0)};`);
}

function at({ x, y }: Point): string {
  return `${round(x)},${round(y)}`;
}

function round(value: number): number {
  return Math.round(value * 10) / 10;
}
