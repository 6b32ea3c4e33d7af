import { nearest, type ReasonParts } from "../../base/issues.ts";
import type { State } from "../../base/types.ts";

const MIN_CHECKED_NAME = 5;

/** Finds misspelt field names. Undeclared fields are allowed, so only one a single slip from a declared one counts. */
export class Spelling {
  readonly #declared: Readonly<State>;
  /** By undeclared name, the field that it is near, or null. */
  readonly #near = new Map<string, string | null>();

  constructor(declared: Readonly<State>) {
    this.#declared = declared;
  }

  /** The field that `name` most likely stands for, unless `given` has that field too. */
  meant(name: string, given: State): string | undefined {
    if (Object.hasOwn(this.#declared, name) || name === "messages" || name[0] === "+") return undefined;
    let near = this.#near.get(name);
    if (near === undefined) this.#near.set(name, near = this.#nearest(name));
    return near === null || Object.hasOwn(given, near) ? undefined : near;
  }

  #nearest(name: string): string | null {
    const isCandidate = (field: string): boolean =>
      field.length >= MIN_CHECKED_NAME && Math.abs(field.length - name.length) <= 1 && stem(field) !== stem(name);
    return nearest(name, Object.keys(this.#declared).filter(isCandidate), 1) ?? null;
  }
}

/** Names that differ only in a plural or a number are different fields. */
function stem(name: string): string {
  return name.replace(/(\d+|s)$/, "");
}

export function misspelt(name: string, meant: string): ReasonParts {
  return [`The state has no field ${name}`, `Write ${meant}, or declare ${name}`];
}
