/** All that the command reads and prints passes through here, so that no outside text can send the terminal a control code. */
import { Scanner } from "../base/secrets/scanner.ts";

const WIDTH = 100;
const STYLES = { bold: 1, dim: 2, red: 31, green: 32, yellow: 33, cyan: 36 } as const;

/** Text, or text with a style that shows where colour is on. */
export type Part = string | { readonly style: keyof typeof STYLES; readonly text: string };

export function paint(style: keyof typeof STYLES, text: string): Part {
  return { style, text };
}

interface Output {
  write(text: string): unknown;
  readonly isTTY?: boolean | undefined;
  readonly columns?: number;
  /** The stream behind it, which editing a line needs. */
  readonly stream?: NodeJS.WritableStream;
}

/** The parts of `process` that the command uses. */
export interface ProcessLike {
  readonly stdin: NodeJS.ReadableStream & { readonly isTTY?: boolean };
  readonly stdout: Output;
  readonly stderr: Output;
  readonly env: Readonly<Record<string, string | undefined>>;
  on?(event: string, listener: (error: unknown) => void): unknown;
  off?(event: string, listener: (error: unknown) => void): unknown;
}

/** Writes control characters as `\u001b`, which JSON and quoted YAML read back as they were. Lines and tabs stay. */
export function printable(text: string): string {
  return text.replace(/(?!\r?\n|\t)\p{Cc}/gu, (control) => `\\u${control.charCodeAt(0).toString(16).padStart(4, "0")}`);
}

export class Terminal {
  readonly process: ProcessLike;
  /** Keeps secrets off standard error. It learns the given ones once the flags have been read. */
  scanner: Scanner = new Scanner();

  constructor(process: ProcessLike) {
    this.process = process;
  }

  /** Prints the verb's result on standard output, and ends the line if it is not ended. */
  out(...parts: readonly Part[]): void {
    this.#print(this.process.stdout, parts);
  }

  /** Prints progress, warnings and errors on standard error, and ends the line if it is not ended. */
  log(...parts: readonly Part[]): void {
    const { hide } = this.scanner;
    this.#print(
      this.process.stderr,
      parts.map((part) => typeof part === "string" ? hide(part) : paint(part.style, hide(part.text))),
    );
  }

  /** As `log`, for what a person must see as it is in order to answer. */
  logExactly(...parts: readonly Part[]): void {
    this.#print(this.process.stderr, parts);
  }

  error(message: string): void {
    this.log(paint("red", "error: "), message);
  }

  /** Whether the cursor may be moved on this output. */
  isLive(output: Output): boolean {
    return output.isTTY === true && this.#env("TERM") !== "dumb";
  }

  render(output: Output, parts: readonly Part[]): string {
    const coloured = this.isLive(output) && !this.#env("NO_COLOR");
    return parts.map((part) => {
      if (typeof part === "string") return printable(part);
      return coloured ? `\x1b[${STYLES[part.style]}m${printable(part.text)}\x1b[0m` : printable(part.text);
    }).join("");
  }

  /** Without the permission to read the environment, the command must still be able to print that it needs it. */
  #env(name: string): string | undefined {
    try {
      return this.process.env[name];
    } catch {
      return undefined;
    }
  }

  #print(output: Output, parts: readonly Part[]): void {
    const text = this.render(output, parts);
    output.write(text.endsWith("\n") ? text : `${text}\n`);
  }
}

export function table(rows: readonly (readonly [string, string])[]): string {
  const width = Math.max(...rows.map(([left]) => left.length));
  return rows.map(([left, right]) => `  ${left.padEnd(width)}  ${wrap(right, width + 4)}`).join("\n");
}

export function wrap(text: string, indent: number): string {
  const lines = text.match(new RegExp(`\\S.{0,${WIDTH - indent - 1}}(?= |$)|\\S+`, "g")) ?? [];
  return lines.join(`\n${" ".repeat(indent)}`);
}

/** Gives `1 step` or `1,200 steps`. */
export function plural(count: number, noun: string): string {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}
