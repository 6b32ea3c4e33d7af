/** Tells the values that need no encoding. */

/** About how many characters the JSON may take. */
const MAX_SIZE = 600;

/** Whether the value is small, and `JSON.parse` gives back exactly what `JSON.stringify` was given. */
export function isSmallJson(value: unknown): boolean {
  return roomAfter(value, MAX_SIZE) >= 0;
}

/** Below 0 if the value is not plain JSON, or does not fit. Each level takes room, so a cycle ends. */
function roomAfter(value: unknown, room: number): number {
  if (typeof value === "string") return room - value.length - 2;
  if (typeof value === "number") return Number.isFinite(value) && !Object.is(value, -0) ? room - 4 : -1;
  if (typeof value === "boolean" || value === null) return room - 4;
  if (typeof value !== "object" || Object.getOwnPropertySymbols(value).length > 0) return -1;
  room -= 8;
  const prototype = Object.getPrototypeOf(value);
  if (prototype === Array.prototype) {
    const list = value as unknown[];
    for (let at = 0; at < list.length && room >= 0; at++) room = roomAfter(list[at], room);
    return room >= 0 && Object.keys(list).length === list.length ? room : -1;
  }
  if (prototype !== Object.prototype) return -1;
  for (const key in value) {
    // Parsing puts keys that are whole numbers first. Every digit sorts before the colon.
    if (room < 0 || (key >= "0" && key < ":")) return -1;
    room = roomAfter((value as Record<string, unknown>)[key], room - key.length);
  }
  return room;
}
