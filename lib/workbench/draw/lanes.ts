/** Routes the arrows that close loops, in lanes beside whatever they pass. */
import type { Layout, PlacedArrow, PlacedBox, Point, Rectangle, Size } from "./layout.ts";
import type { Arrow } from "./scene.ts";

const CLEARANCE = 20;
/** How far from its middle a loop leaves or enters a side, so that the two never overlap. */
const SHIFT = 9;

/** Left or right. */
type Side = -1 | 1;

export function routeLoops(
  loops: readonly Arrow[],
  { boxes, arrows }: Pick<Layout, "boxes" | "arrows">,
  labelSize: (arrow: Arrow) => Size | undefined,
): PlacedArrow[] {
  const placed = new Map(boxes.map((box) => [box.box, box]));
  const occupied: Rectangle[] = [...boxes, ...arrows.flatMap(footprint)];
  const span = ({ from, to }: Arrow): number => placed.get(from)!.y - placed.get(to)!.y;
  const [leaving, entering] = [new Set(loops.map(({ from }) => from)), new Set(loops.map(({ to }) => to))];

  /** The way from a box out to a lane. Where a neighbour is in the way, it goes round the end of the rank. */
  function approach(box: PlacedBox, side: Side, isSource: boolean): Point[] {
    const rank = boxes.filter(({ y }) => y === box.y);
    const down = isSource ? 1 : -1;
    if (!rank.some(({ x }) => (x - box.x) * side > 0)) {
      const shift = leaving.has(box.box) && entering.has(box.box) ? SHIFT * down : 0;
      return [{ x: box.x + side * box.width / 2, y: box.y + shift }];
    }
    const x = box.x + side * (box.width / 2 - 14);
    const beyond = Math.max(...rank.map(({ height }) => height)) / 2 + CLEARANCE * 0.8;
    return [{ x, y: box.y + down * box.height / 2 }, { x, y: box.y + down * beyond }];
  }

  function route(arrow: Arrow, side: Side): PlacedArrow & { readonly cost: number } {
    const out = approach(placed.get(arrow.from)!, side, true);
    const back = approach(placed.get(arrow.to)!, side, false);
    const [start, end] = [out.at(-1)!, back.at(-1)!];
    const edgeOf = (top: number, bottom: number): number =>
      occupied.reduce(
        (edge, { x, y, width, height }) =>
          y + height / 2 >= top && y - height / 2 <= bottom ? Math.max(edge, side * x + width / 2) : edge,
        Math.max(side * start.x, side * end.x),
      );
    const size = labelSize(arrow);
    const y = (start.y + end.y) / 2;
    // A label sits on its lane, unless the lane is too short to carry it.
    const beside = size !== undefined && start.y - end.y < size.height + CLEARANCE;
    const labelEdge = size ? edgeOf(y - size.height / 2, y + size.height / 2) + size.width / 2 + 8 : -Infinity;
    const x = side * Math.max(edgeOf(end.y, start.y) + CLEARANCE, beside ? -Infinity : labelEdge);
    const labelX = beside ? side * Math.max(labelEdge, side * x + size.width / 2 + 4) : x;
    const cost = Math.abs(x - start.x) + Math.abs(x - end.x) + (out.length + back.length) * 200;
    const points = [...out, { x, y: start.y }, { x, y: end.y }, ...back.reverse()];
    return { arrow, points, label: size && { ...size, x: labelX, y }, cost };
  }

  return loops.toSorted((a, b) => span(a) - span(b)).map((arrow) => {
    const [right, left] = [route(arrow, 1), route(arrow, -1)];
    const best = left.cost < right.cost - 1 ? left : right;
    occupied.push(...footprint(best));
    return best;
  });
}

/** The rectangles that an arrow and its label cover. */
function footprint({ points, label }: PlacedArrow): Rectangle[] {
  const stretches = points.slice(1).map(({ x, y }, index) => {
    const [width, height] = [x - points[index]!.x, y - points[index]!.y];
    return { x: x - width / 2, y: y - height / 2, width: Math.abs(width), height: Math.abs(height) };
  });
  return label ? [...stretches, label] : stretches;
}
