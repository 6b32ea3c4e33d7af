import type { Reason } from "../base/issues.ts";
import { booleanIn } from "../base/verdict.ts";

/**
 * An unquoted YAML scalar whose meaning depends on what is wanted, such as `no`, `1.10` or `007`.
 * Scalars with one spelling for their value are plain values instead.
 */
export class Bare {
  /** As typed. */
  readonly text: string;
  /** What it means in free data. `undefined` where YAML readers disagree, or no number holds it. */
  readonly value: string | number | bigint | boolean | undefined;

  constructor(text: string, value: string | number | bigint | boolean | undefined) {
    this.text = text;
    this.value = value;
  }

  /** What it means where a boolean is wanted. */
  get boolean(): boolean | undefined {
    return booleanIn(this.text);
  }

  /** What it means where a number is wanted. */
  get number(): unknown {
    if (typeof this.value !== "string" || !this.text.includes("_")) return this.value;
    const number = Number(this.text.replaceAll("_", ""));
    return Math.abs(number) <= Number.MAX_SAFE_INTEGER ? number : undefined;
  }

  get ambiguity(): Reason {
    return [`The number ${this.text} has no single exact reading`, "Quote it if it is text, or drop any leading zeros"];
  }

  toString(): string {
    return this.text;
  }
}

/** Any scalar as it was typed, or `undefined` for null, a list or a mapping. */
export function textOf(value: unknown): string | undefined {
  return value instanceof Bare || (typeof value !== "object" && value !== undefined && typeof value !== "function")
    ? String(value)
    : undefined;
}
