/** Answers a run's calls from an earlier result. */
import { isDeepStrictEqual } from "node:util";
import { formatPath, type Path } from "../base/issues.ts";
import type { Mapping } from "../base/mapping.ts";
import type { Failure, Run } from "../graph/step.ts";
import { visitSteps } from "./history.ts";
import { Journal } from "./journal.ts";

const EXCERPT = 60;

export class Replay {
  readonly #journals = new Map<string, Journal>();

  constructor(run: Run<unknown>) {
    visitSteps([...run.steps, ...run.unfinished], (step, path) => this.of(path).addCalls(step));
  }

  /** The calls of one node that have not been used yet. */
  of(path: readonly string[]): Journal {
    const key = JSON.stringify(path);
    if (!this.#journals.has(key)) this.#journals.set(key, new Journal());
    return this.#journals.get(key)!;
  }

  /** A finished run that made fewer calls than were recorded differs too. */
  leftOver(): Failure | undefined {
    for (const [key, journal] of this.#journals) {
      if (journal.isEmpty) continue;
      const node = (JSON.parse(key) as string[]).at(-1)!;
      return { code: "replay", node, message: `The recording has a call of ${node} that this run did not make` };
    }
  }
}

/** Says where a request differs from the next recorded one. `clean` hides secrets before any text is cut. */
export function mismatch(what: string, recorded: unknown, sent: unknown, clean: (text: string) => string): string {
  if (recorded === undefined) return `The recording has no further ${what} for this node. Record the run again`;
  const [path, was, now] = firstDifference(recorded, sent, []);
  const [before, after] = [was, now].map((value) => typeof value === "string" ? clean(value) : clean(show(value))) as [
    string,
    string,
  ];
  let same = 0;
  while (same < before.length && before[same] === after[same]) same++;
  const start = Math.max(0, same - EXCERPT / 2);
  const excerpt = (text: string): string =>
    JSON.stringify(`${start > 0 ? "..." : ""}${text.slice(start, same + EXCERPT)}${text[same + EXCERPT] ? "..." : ""}`);
  return `The ${what} differs from the recording at ${formatPath(path)}: it was ${excerpt(before)} and is now ` +
    `${excerpt(after)}. If the change is meant, record the run again`;
}

function firstDifference(was: unknown, now: unknown, path: Path): [Path, unknown, unknown] {
  if (typeof was === "object" && typeof now === "object" && was && now) {
    for (const key of new Set([...Object.keys(was), ...Object.keys(now)])) {
      const [a, b] = [(was as Mapping)[key], (now as Mapping)[key]];
      if (!isDeepStrictEqual(a, b)) return firstDifference(a, b, [...path, Array.isArray(was) ? Number(key) : key]);
    }
  }
  return [path, was, now];
}

function show(value: unknown): string {
  return JSON.stringify(value, (_, item) => typeof item === "bigint" ? String(item) : item) ?? "absent";
}
