/** Puts a paused run's question to the person at the terminal. */
import { createInterface } from "node:readline";
import { after } from "../../base/async.ts";
import { isMapping, mappingOf } from "../../base/mapping.ts";
import type { Question } from "../../graph/step.ts";
import type { OpenQuestion, ResumeOptions } from "../../runner/options.ts";
import { paint, type Terminal } from "../terminal.ts";

/** How a run is stopped: `interrupt` does what Ctrl-C does, and `signal` then aborts. */
export type Stopping = { readonly signal: AbortSignal; interrupt(): void };

/** The parts of a question that wants several answers. */
export function slotsOf({ payload }: Question): { readonly slot: string; readonly prompt: string }[] {
  const listed = isMapping(payload) && Array.isArray(payload.open_questions) ? payload.open_questions : [];
  return listed.filter((part) => typeof part?.slot === "string")
    .map(({ slot, prompt }) => ({ slot, prompt: String(prompt ?? slot) }));
}

export function slotAnswers(answers: ReadonlyMap<string, string>): unknown {
  return { slot_answers: mappingOf([...answers.keys()], (slot) => answers.get(slot)) };
}

/** A model may have written the text. The margin keeps it from looking like our own lines, such as a command. */
function inMargin(text: string): string {
  return text.trimEnd().split(/\r?\n/).map((line) => `  | ${line}`).join("\n");
}

export function showQuestion(terminal: Terminal, question: OpenQuestion, { withSlots = false } = {}): void {
  terminal.log(paint("bold", `${question.id} asks:`));
  const slots = withSlots ? slotsOf(question).map(({ slot, prompt }) => `${slot}: ${prompt}`) : [];
  terminal.logExactly(inMargin([question.prompt, ...slots].join("\n")));
}

/** Returns nothing after Ctrl-D or Ctrl-C, and the run then stays paused. */
export async function ask(
  terminal: Terminal,
  question: OpenQuestion,
  stopping: Stopping,
): Promise<Pick<ResumeOptions, "answer" | "timedOut"> | undefined> {
  const { stdin, stderr } = terminal.process;
  showQuestion(terminal, question);
  const left = question.deadline === undefined ? undefined : Math.max(0, question.deadline - Date.now());
  const limit = left === undefined ? "" : ` within ${Math.ceil(left / 1000)} s`;
  terminal.log(paint("dim", `Answer${limit}, or press Ctrl-D to save the run for later`));

  const lines = createInterface({
    input: stdin,
    output: (stderr.stream ?? stderr) as never,
    terminal: terminal.isLive(stderr),
  });
  const close = (): void => lines.close();
  // Lines that were typed ahead can still be read after the input has ended.
  let isOpen = true;
  lines.on("close", () => isOpen = false);
  let timedOut = false;
  const cancelTimer = left === undefined ? undefined : after(left, () => {
    timedOut = true;
    close();
  });
  // While a line is being edited, Ctrl-C arrives as a key and not as a signal.
  lines.on("SIGINT", stopping.interrupt);
  stopping.signal.addEventListener("abort", close);
  const typed = lines[Symbol.asyncIterator]();
  const readLine = async (): Promise<string | undefined> => {
    if (isOpen) lines.prompt();
    const { done, value } = await typed.next();
    if (done) terminal.log("");
    return done ? undefined : value;
  };
  try {
    const answer = await answerTo(question, readLine, terminal);
    return answer !== undefined ? { answer } : timedOut ? { timedOut } : undefined;
  } finally {
    cancelTimer?.();
    stopping.signal.removeEventListener("abort", close);
    close();
  }
}

async function answerTo(
  question: Question,
  readLine: () => Promise<string | undefined>,
  terminal: Terminal,
): Promise<unknown> {
  const slots = slotsOf(question);
  if (slots.length === 0) {
    // Enter, pressed while waiting for a model, must not count as a refusal.
    let line = await readLine();
    while (line?.trim() === "") line = await readLine();
    return line;
  }
  const answers = new Map<string, string>();
  for (const { slot, prompt } of slots) {
    terminal.log(inMargin(prompt));
    const line = await readLine();
    if (line === undefined) return undefined;
    answers.set(slot, line);
  }
  return slotAnswers(answers);
}
