import { ownValue } from "../mapping.ts";

/** A setting's value that stays out of files. Only its name is saved. */
export abstract class Placeholder<T = unknown> {
  /** The name in files, and the key in the `secrets` or `attach` option. */
  readonly name: string;
  // Private, so that logging or stringifying a graph cannot show it.
  readonly #value: T | undefined;

  /** Use {@linkcode secret} or {@linkcode runtimeOnly}. */
  constructor(name: string, value: T | undefined) {
    this.name = name;
    this.#value = value;
  }

  /** The value, or `undefined` while nothing has filled it. */
  reveal(): T | undefined {
    return this.#value;
  }
}

/** Text that is saved by name only. Made by {@linkcode secret}. */
export class Secret extends Placeholder<string> {
  /** Tells the two kinds of placeholder apart. */
  readonly option = "secrets";
}

/** A live value that is saved as a named gap. Made by {@linkcode runtimeOnly}. */
export class RuntimeOnly<T = unknown> extends Placeholder<T> {
  /** Tells the two kinds of placeholder apart. */
  readonly option = "attach";
}

/** Values for a graph's placeholders. Loading and running both take them. */
export interface PlaceholderOptions {
  /** The value of each `secret("NAME")`. Saving also refuses any setting that holds one of these in clear. */
  readonly secrets?: Readonly<Record<string, string | undefined>> | undefined;
  /** The value of each `runtimeOnly(...)` setting, by its name in the file. */
  readonly attach?: Readonly<Record<string, unknown>> | undefined;
}

/**
 * Stands for a secret in any text setting. Files hold the name only; the `secrets` option gives the value.
 *
 * @param name The key to look up in `secrets`.
 * @param value The value, if this process already has it.
 */
export function secret(name: string, value?: string): Secret {
  return new Secret(name, value);
}

/**
 * Keeps a value out of files. They hold a placeholder, which the `attach` option fills.
 *
 * @param value What the setting holds in this process.
 * @param name The key to look up in `attach`. Default: `node.setting`, such as `answer.model_override`.
 */
export function runtimeOnly<T>(value: T, name = ""): RuntimeOnly<T> {
  return new RuntimeOnly(name, value);
}

/** The value that the caller gave for a placeholder. */
export function placeholderValue(placeholder: Secret | RuntimeOnly, options: PlaceholderOptions): unknown {
  const values = options[placeholder.option];
  return values ? ownValue(values, placeholder.name) : undefined;
}
