/**
 * Keeps the order of keys through a database that sorts them, as PostgreSQL's `jsonb` does. The order shows wherever
 * data becomes text, so without it a resumed step would word its question differently, and ask again.
 *
 * The record has a word for each mapping of several keys, in a walk that takes keys in sorted order. A word such as
 * `2.0.1` lists the mapping's keys by their sorted places, and a plain number repeats that earlier list.
 *
 * @module
 */
import { cached, isMapping, type Mapping, mappingOf } from "../base/mapping.ts";
import { MAX_DEPTH } from "../base/cursor.ts";

export function keyOrderOf(value: unknown): string {
  const words: (string | number)[] = [];
  const numbers = new Map<string, number>();
  const visit = (item: unknown): void => {
    if (!isMapping(item)) return Array.isArray(item) ? item.forEach(visit) : undefined;
    const keys = Object.keys(item);
    const places = [...keys.keys()].sort((a, b) => keys[a]! < keys[b]! ? -1 : 1);
    if (keys.length > 1) {
      const ranks: number[] = [];
      places.forEach((place, rank) => ranks[place] = rank);
      const [order, known] = [ranks.join("."), numbers.size];
      const number = cached(numbers, order, () => known);
      words.push(number < known ? number : order);
    }
    for (const place of places) visit(item[keys[place]!]);
  };
  visit(value);
  return words.join(" ");
}

/** A copy with its keys in the recorded order, or the value itself if the record is not of it. */
export function withKeyOrder<T>(value: T, record: string): T {
  const words = record.split(" ");
  const orders: number[][] = [];
  let [next, fits] = [0, true];
  const visit = (item: unknown, depth: number): unknown => {
    if (!(fits &&= depth <= 2 * MAX_DEPTH)) return item;
    if (!isMapping(item)) return Array.isArray(item) ? item.map((it) => visit(it, depth + 1)) : item;
    const keys = Object.keys(item).sort();
    let order: readonly number[] | undefined = [...keys.keys()];
    if (keys.length > 1) {
      const word = words[next++] ?? "";
      order = orders[word.includes(".") ? orders.push(word.split(".").map(Number)) - 1 : Number(word)];
    }
    if (
      !(fits &&= order?.length === keys.length && new Set(order).size === keys.length &&
        order.every((at) => at in keys))
    ) return item;
    const values = keys.map((key) => visit((item as Mapping)[key], depth + 1));
    return mappingOf(order!.map((at) => keys[at]!), (_, index) => values[order![index]!]);
  };
  const ordered = visit(value, 0) as T;
  return fits && next === words.length ? ordered : value;
}
