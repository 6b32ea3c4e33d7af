/** The text of a scalar. The library takes up to a hundred bytes for each line or escape, so long ones are spared it. */
import { CHOMPING_MODE, getScalarValue, SCALAR_STYLE, type ScalarEvent } from "./library.ts";

const LONG = 65_536;

export function scalarText(source: string, event: ScalarEvent): string {
  const { valueStart, valueEnd, style } = event;
  if (valueEnd - valueStart <= LONG || event.fast) return getScalarValue(source, event);
  if (style === SCALAR_STYLE.LITERAL_BLOCK) return inPieces(source, event);
  try {
    if (style === SCALAR_STYLE.DOUBLE_QUOTED) return JSON.parse(source.slice(valueStart - 1, valueEnd + 1));
  } catch {
    // It has a line break, or an escape that only YAML knows.
  }
  return getScalarValue(source, event);
}

/** Each piece starts at a line that is not blank, so only the last one has an end to chomp. */
function inPieces(source: string, event: ScalarEvent): string {
  const nextLine = /\n(?= *\S)/g;
  const pieces: string[] = [];
  for (let valueStart = event.valueStart;;) {
    nextLine.lastIndex = valueStart + LONG;
    const valueEnd = nextLine.test(source) ? nextLine.lastIndex : Infinity;
    if (valueEnd >= event.valueEnd) return [...pieces, getScalarValue(source, { ...event, valueStart })].join("");
    const piece = getScalarValue(source, { ...event, valueStart, valueEnd, chomping: CHOMPING_MODE.KEEP });
    // Reading it makes the engine join its lines, and free them.
    piece.charCodeAt(0);
    pieces.push(piece);
    valueStart = valueEnd;
  }
}
