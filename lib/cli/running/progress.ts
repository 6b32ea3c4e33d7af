/** Shows a run's events on standard error: a line for each, and on a terminal one more that tells what is running. */
import { appendTo } from "../../base/mapping.ts";
import { END } from "../../base/types.ts";
import { COMMAND_PARTS } from "../../dialects/all.ts";
import type { ToolCall } from "../../graph/calls.ts";
import type { Step } from "../../graph/step.ts";
import type { RunEvent } from "../../runner/options.ts";
import { clip } from "../../tools/sandbox/output.ts";
import { withCommandFix } from "../report.ts";
import { paint, type Part, plural, type Terminal } from "../terminal.ts";

const SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏";
const FRAME_MS = 100;
const MAX_DETAIL = 120;
const ERASE_LINE = "\r\x1b[K";

const STATUS_STYLE = { done: "green", failed: "red", skipped: "dim", paused: "yellow", stopped: "yellow" } as const;

export class Progress {
  readonly isLive: boolean;
  readonly #terminal: Terminal;
  /** When each running node started. Several runs of one node may share a name. */
  readonly #running = new Map<string, number[]>();
  /** The end of what the model is writing. */
  #written = "";
  #timer: ReturnType<typeof setInterval> | undefined;
  #frame = 0;

  constructor(terminal: Terminal) {
    this.#terminal = terminal;
    this.isLive = terminal.isLive(terminal.process.stderr);
  }

  readonly onEvent = (event: RunEvent): void => {
    const name = oneLine(event.path.join("/"));
    switch (event.type) {
      case "node_start":
        appendTo(this.#running, name, Date.now());
        if (this.isLive) this.#timer ??= setInterval(() => this.#drawStatus(), FRAME_MS);
        else this.#print(label("start"), name);
        return;
      case "node_end":
        if (!this.#running.get(name)?.shift() || this.#running.get(name)!.length === 0) this.#running.delete(name);
        this.#written = "";
        return this.#print(...stepLine(name, event.step));
      case "token":
        this.#written = (this.#written + event.text).slice(-400);
        return;
      case "tool_call":
        return this.#print(paint("cyan", label("tool")), name, "  ", oneLine(callText(event.call)));
      case "tool_result": {
        const { name: tool, error } = event.call;
        // The model is told of a refusal and goes on, so this line may be the only place where the user sees the fix.
        const failure = error ? [`${tool} failed: ${error}`] : [];
        const warnings = COMMAND_PARTS.flatMap(({ toolWarnings }) => toolWarnings?.(event.call) ?? []);
        for (const problem of [...failure, ...warnings]) {
          this.#print(paint("yellow", label("tool")), name, "  ", oneLine(`${problem}`, 400));
        }
      }
    }
  };

  /** Takes the status line away, until the next node starts. */
  clear(): void {
    if (this.#timer !== undefined) this.#terminal.process.stderr.write(ERASE_LINE);
    clearInterval(this.#timer);
    this.#timer = undefined;
    this.#running.clear();
  }

  #print(...parts: Part[]): void {
    if (this.isLive) this.#terminal.process.stderr.write(ERASE_LINE);
    this.#terminal.log(...parts);
  }

  #drawStatus(): void {
    const { stderr } = this.#terminal.process;
    const [name, [startedAt] = []] = this.#running.entries().next().value ?? [];
    if (startedAt === undefined) return;
    const others = this.#running.size > 1 ? ` and ${this.#running.size - 1} more` : "";
    const head = `${name}${others}  ${Math.floor((Date.now() - startedAt) / 1000)} s  `;
    const room = Math.max(1, (stderr.columns || 80) - head.length - label("").length - 1);
    const tail = [...this.#written.replace(/[\s\p{Cc}]+/gu, " ")].slice(-room).join("");
    const spinner = paint("cyan", label(SPINNER[this.#frame++ % SPINNER.length]!));
    // With wrapping off, the line stays one line however wide its characters are.
    stderr.write(`${ERASE_LINE}\x1b[?7l${this.#terminal.render(stderr, [spinner, head, paint("dim", tail)])}\x1b[?7h`);
  }
}

function label(word: string): string {
  return word.padEnd(8);
}

function stepLine(name: string, { status, durationMs, usage, next, error, errorParts, skip, again }: Step): Part[] {
  const tokens = usage.input + usage.output;
  const targets = again ? [] : next.map(({ to }) => to === END ? "end" : to);
  const reason = error ?? skip;
  const details = [
    [duration(durationMs), tokens > 0 && plural(tokens, "token")].filter(Boolean).join(", "),
    targets.length > 0 && oneLine(`-> ${targets.join(", ")}`),
    reason && oneLine(withCommandFix({ message: reason, ...errorParts })),
  ];
  return [paint(STATUS_STYLE[status], label(status)), name, "  ", paint("dim", details.filter(Boolean).join("  "))];
}

export function duration(milliseconds: number): string {
  return milliseconds < 1000 ? `${Math.round(milliseconds)} ms` : `${(milliseconds / 1000).toFixed(1)} s`;
}

/** Without line breaks, text from a model or a tool cannot look like a line of our own. */
function oneLine(text: string, maxLength = MAX_DETAIL): string {
  return (text.length > maxLength ? `${clip(text, maxLength)}...` : text).replace(/\s+/g, " ");
}

function callText({ name, args }: ToolCall): string {
  try {
    return `${name} ${JSON.stringify(args) ?? ""}`;
  } catch {
    return `${name} (not JSON)`;
  }
}
