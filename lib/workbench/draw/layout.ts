/**
 * Places a scene. Dagre ranks the boxes by the arrows that lead onward. Loops are kept from it and run in lanes at
 * the side, which leaves the main path straight. The layout flows down, and is turned afterwards if need be.
 *
 * @module
 */
import { Graph, layout } from "@dagrejs/dagre";
import { appendTo } from "../../base/mapping.ts";
import { routeLoops } from "./lanes.ts";
import { type Arrow, type Box, isTerminal, type Scene } from "./scene.ts";
import { captionOf, linesOf, nameOf } from "./style.ts";

export type Point = { readonly x: number; readonly y: number };
export type Size = { readonly width: number; readonly height: number };
/** `x` and `y` are its centre. */
export type Rectangle = Point & Size;

export interface PlacedBox extends Rectangle {
  readonly box: Box;
  readonly inner: Layout | undefined;
}

export interface PlacedArrow {
  readonly arrow: Arrow;
  /** An onward arrow curves through them, and a loop turns a corner at each. */
  readonly points: readonly Point[];
  readonly label: Rectangle | undefined;
}

/** Its top left corner is at 0, 0. */
export interface Layout extends Size {
  readonly boxes: readonly PlacedBox[];
  readonly arrows: readonly PlacedArrow[];
}

export const METRICS = { name: 14, caption: 11, label: 11.5, line: 15, header: 50, padding: 16, bold: 1.08 } as const;
const GAP = { rank: 54, box: 30, arrow: 16, grid: 12, port: 36 };
const MAX_SWAP_ROUNDS = 4;

/** The width of each kind of character, in ems. The first match counts. */
const EMS: readonly (readonly [RegExp, number])[] = [
  [/[ijl.,:;'|!·]/, 0.27],
  [/[ftrI ()[\]{}/\\"`-]/, 0.34],
  [/[mwMW@%…]/, 0.9],
  [/[\p{Lu}&]/u, 0.72],
  [/[ -\u02FF]/, 0.57],
  [/[\u2E80-\u{10FFFF}\p{Extended_Pictographic}]/u, 1.15],
  [/\p{M}/u, 0],
];

export function layOut(scene: Scene, sideways: boolean): Layout {
  const oriented = <T extends Size>(size: T): T =>
    sideways ? { ...size, width: size.height, height: size.width } : size;
  const sized = scene.boxes.map((box) => {
    const inner = box.inner && layOut(box.inner, sideways);
    return oriented({ box, inner, x: 0, y: 0, ...sizeOf(box, inner) });
  });
  const labelSize = (arrow: Arrow): Size | undefined => {
    const lines = linesOf(arrow);
    const width = Math.max(...lines.map((line) => widthOf(line, METRICS.label))) + 14;
    return lines.length > 0 ? oriented({ width, height: lines.length * METRICS.line + 5 }) : undefined;
  };
  const { boxes, arrows } = scene.arrows.length === 0
    ? { boxes: inGrid(sized), arrows: [] }
    : ranked(sized, scene.arrows.filter(({ back }) => !back), labelSize);
  const loops = routeLoops(scene.arrows.filter(({ back }) => back), { boxes, arrows }, labelSize);
  return framed(boxes, [...arrows, ...loops], sideways);
}

function sizeOf(box: Box, inner: Size | undefined): Size {
  if (isTerminal(box)) return { width: 56, height: 24 };
  const { name, bold, caption, padding, header } = METRICS;
  const text = Math.max(widthOf(nameOf(box), name) * bold, widthOf(captionOf(box), caption));
  const width = Math.ceil(Math.max(text, inner?.width ?? 0, 84) + 2 * padding);
  return { width, height: inner ? header + inner.height + padding : 50 };
}

/** The width of a text, estimated for Helvetica and its look-alikes, since no font can be measured here. */
export function widthOf(text: string, size: number): number {
  return size *
    [...text].reduce((ems, character) => ems + (EMS.find(([kind]) => kind.test(character))?.[1] ?? 0.64), 0);
}

/** Nodes with no arrows between them stand in rows. */
function inGrid(boxes: readonly PlacedBox[]): PlacedBox[] {
  const perRow = boxes.length <= 4 ? 4 : Math.ceil(Math.sqrt(boxes.length));
  const placed: PlacedBox[] = [];
  for (let first = 0, top = 0; first < boxes.length; first += perRow) {
    const row = boxes.slice(first, first + perRow);
    const height = Math.max(...row.map((box) => box.height));
    let left = -sum(row.map((box) => box.width + GAP.grid)) / 2;
    for (const box of row) {
      placed.push({ ...box, x: left + box.width / 2, y: top + height / 2 });
      left += box.width + GAP.grid;
    }
    top += height + GAP.grid;
  }
  return placed;
}

function ranked(
  sized: readonly PlacedBox[],
  onward: readonly Arrow[],
  labelSize: (arrow: Arrow) => Size | undefined,
): Pick<Layout, "boxes" | "arrows"> {
  // The best ranking takes seconds on a large, dense graph.
  const ranker = onward.length > 300 ? "tight-tree" : "network-simplex";
  const graph = new Graph().setGraph({ ranker, ranksep: GAP.rank, nodesep: GAP.box, edgesep: GAP.arrow });
  const ids = new Map(sized.map(({ box }, index) => [box, `n${index}`]));
  for (const { box, width, height } of sized) graph.setNode(ids.get(box)!, { width, height });
  for (const arrow of onward) {
    graph.setEdge(ids.get(arrow.from)!, ids.get(arrow.to)!, { ...labelSize(arrow), labelpos: "c" });
  }
  layout(graph, {
    customOrder(ranks, order) {
      order(ranks);
      untangle(ranks);
    },
  });
  const mirror = readsBackwards(onward, ({ to }) => graph.node(ids.get(to)!).x) ? -1 : 1;

  const boxes = new Map(sized.map((placed) => {
    const { x, y } = graph.node(ids.get(placed.box)!);
    return [placed.box, { ...placed, x: mirror * x, y } as PlacedBox];
  }));
  const rankHeights = new Map<number, number>();
  for (const { y, height } of boxes.values()) rankHeights.set(y, Math.max(height, rankHeights.get(y) ?? 0));
  const routes = onward.map((arrow) => {
    const { points, x, y } = graph.edge(ids.get(arrow.from)!, ids.get(arrow.to)!);
    const size = labelSize(arrow);
    const through = (points as Point[]).slice(1, -1).map(({ x, y }) => ({ x: mirror * x, y }));
    return { arrow, through, label: size && { ...size, x: mirror * x, y } };
  });
  const starts = ports(routes.map(({ arrow, through }) => [boxes.get(arrow.from)!, through[0]!.x]));
  const ends = ports(routes.map(({ arrow, through }) => [boxes.get(arrow.to)!, through.at(-1)!.x]));
  const arrows = routes.map(({ arrow, through, label }, index): PlacedArrow => {
    const [from, to] = [boxes.get(arrow.from)!, boxes.get(arrow.to)!];
    // An arrow runs straight through every rank that it passes, so that it cuts no box there.
    const across = ({ x, y }: Point): Point[] => {
      const half = (rankHeights.get(y) ?? (label?.y === y ? label.height : 0)) / 2;
      return half > 0 ? [{ x, y: y - half }, { x, y: y + half }] : [];
    };
    const [start, end] = [{ x: starts[index]!, y: from.y }, { x: ends[index]!, y: to.y }];
    const points = [
      { x: start.x, y: from.y + from.height / 2 },
      across(start)[1]!,
      ...through.flatMap(across),
      across(end)[0]!,
      { x: end.x, y: to.y - to.height / 2 },
    ];
    return { arrow, points: points.filter(({ y }, index) => y !== points[index - 1]?.y), label };
  });
  return { boxes: [...boxes.values()], arrows };
}

/** Swaps neighbours in dagre's own graph, where every arrow spans one rank, if that removes crossings. */
function untangle(graph: Graph): void {
  const ranks: string[][] = [];
  for (const id of graph.nodes()) (ranks[graph.node(id).rank] ??= [])[graph.node(id).order] = id;
  const crossingsSaved = (left: string, right: string, side: "predecessors" | "successors"): number => {
    const [ours, theirs] = [left, right].map((id) => (graph[side](id) ?? []).map((other) => graph.node(other).order));
    return sum(ours!.map((order) => sum(theirs!.map((other) => Math.sign(order - other)))));
  };
  for (let round = 0; round < MAX_SWAP_ROUNDS; round++) {
    for (const rank of ranks.filter(Boolean)) {
      for (let index = 1; index < rank.length; index++) {
        const [left, right] = [rank[index - 1]!, rank[index]!];
        if (crossingsSaved(left, right, "predecessors") + crossingsSaved(left, right, "successors") <= 0) continue;
        [rank[index - 1], rank[index]] = [right, left];
        [graph.node(right).order, graph.node(left).order] = [index - 1, index];
      }
    }
  }
}

function sum(numbers: readonly number[]): number {
  return numbers.reduce((total, number) => total + number, 0);
}

/** Whether most nodes' branches run right to left. Dagre is as likely to order them either way. */
function readsBackwards(arrows: readonly Arrow[], xOf: (arrow: Arrow) => number): boolean {
  const steps = arrows.map((arrow, index) =>
    arrow.from === arrows[index - 1]?.from ? Math.sign(xOf(arrow) - xOf(arrows[index - 1]!)) : 0
  );
  return sum(steps) < 0;
}

/** The x at which each arrow meets its box. They are spread in the order of where they lead, so that none cross. */
function ports(ends: readonly (readonly [box: Rectangle, towards: number])[]): number[] {
  const byBox = new Map<Rectangle, number[]>();
  for (const index of [...ends.keys()].sort((a, b) => ends[a]![1] - ends[b]![1])) {
    appendTo(byBox, ends[index]![0], index);
  }
  return ends.map(([box], index) => {
    const sharing = byBox.get(box)!;
    const step = Math.min(GAP.port, box.width / (sharing.length + 1));
    return box.x + (sharing.indexOf(index) - (sharing.length - 1) / 2) * step;
  });
}

/** Moves everything so that it starts at 0, 0, and turns it if it flows sideways. */
function framed(boxes: readonly PlacedBox[], arrows: readonly PlacedArrow[], sideways: boolean): Layout {
  let [left, top, right, bottom] = boxes.length > 0 ? [Infinity, Infinity, -Infinity, -Infinity] : [0, 0, 0, 0];
  const corners = arrows.flatMap(({ points, label }) => label ? [...points, label] : points);
  for (const { x, y, width = 0, height = 0 } of [...boxes, ...corners] as Rectangle[]) {
    [left, right] = [Math.min(left, x - width / 2), Math.max(right, x + width / 2)];
    [top, bottom] = [Math.min(top, y - height / 2), Math.max(bottom, y + height / 2)];
  }
  const point = ({ x, y }: Point): Point => sideways ? { x: y - top, y: x - left } : { x: x - left, y: y - top };
  const size = ({ width, height }: Size): Size => sideways ? { width: height, height: width } : { width, height };
  return {
    ...size({ width: right - left, height: bottom - top }),
    boxes: boxes.map((placed) => ({ ...placed, ...point(placed), ...size(placed) })),
    arrows: arrows.map(({ arrow, points, label }) => ({
      arrow,
      points: points.map(point),
      label: label && { ...point(label), ...size(label) },
    })),
  };
}
