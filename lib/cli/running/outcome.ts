/** Prints how a run ended: its state on standard output, and what to do next on standard error. */
import { Cursor } from "../../base/cursor.ts";
import { issueOf } from "../../base/issues.ts";
import type { Mapping } from "../../base/mapping.ts";
import { BLOT } from "../../base/secrets/guess.ts";
import { blotGuesses } from "../../base/secrets/scanner.ts";
import { encodeValue } from "../../codec/value_encoder.ts";
import { COMMAND_PARTS } from "../../dialects/all.ts";
import { visitSteps } from "../../runner/history.ts";
import type { RunResult } from "../../runner/options.ts";
import { printJson } from "../../syntax/json.ts";
import { printYaml } from "../../syntax/yaml/print.ts";
import { printIssues, withCommandFix } from "../report.ts";
import { quote } from "../shell.ts";
import { paint, plural, type Terminal } from "../terminal.ts";
import { showQuestion, slotAnswers, slotsOf } from "./ask.ts";
import type { RunFlags } from "./options.ts";
import { duration } from "./progress.ts";

interface Outcome {
  readonly result: RunResult;
  readonly interrupted: boolean;
  /** Whether the open question has been shown already. */
  readonly asked: boolean;
  /** Where the result is. */
  readonly saved: string | undefined;
  /** The command that continues the run. */
  readonly resume: string | undefined;
}

export async function printResult(terminal: Terminal, outcome: Outcome, flags: RunFlags): Promise<void> {
  const { result: { status, error, steps, skipped, questions, usage, durationMs }, saved, resume } = outcome;
  const asJson = flags.json;
  if (!asJson && status !== "done") return;
  const made = COMMAND_PARTS.map(({ product }) => product?.(outcome.result)).find(Boolean);
  const shown = { product: made, state: made && !asJson ? {} : outcome.result.state };
  const safe = blotGuesses(shown, { notSecret: flags["not-secret"] });
  if (safe !== shown) {
    const key = made
      ? "output"
      : Object.keys(shown.state).find((key) => safe.state[key] !== shown.state[key]) ?? "state";
    terminal.log(
      paint("yellow", "warning: "),
      `What looks like a secret is printed as ${BLOT}. If it is none, pass --not-secret ${quote(key)}`,
    );
  }
  const { product, state } = safe;
  if (product && !asJson) return terminal.out(product.output);
  const cursor = new Cursor();
  const encode = (value: unknown): unknown => encodeValue(value, cursor, { maxValues: Infinity });
  const summary = () => ({
    status,
    error: error && { code: error.code, node: error.node, message: withCommandFix(error) },
    ...product && { output: product.output, ...encode(product.more) as Mapping },
    state: encode(state),
    steps: steps.map(({ node, status, durationMs }) => ({ node, status, duration_ms: durationMs })),
    skipped,
    questions: questions.map(({ id, node, prompt, payload, deadline }) => ({
      id,
      node,
      prompt,
      payload: encode(payload ?? null),
      deadline,
    })),
    usage,
    duration_ms: durationMs,
    saved,
    resume,
  });
  terminal.out(asJson ? printJson(summary()) : printYaml(encode(state)));
  const warnings = cursor.issues.map(({ code, path }) =>
    issueOf(code, path, "This is not data, so it is printed as null")
  );
  await printIssues(terminal, warnings, "warning");
}

export function printSummary(terminal: Terminal, outcome: Outcome, { quiet, stack }: RunFlags): void {
  const { result, interrupted, asked, saved, resume } = outcome;
  const { status, error, steps, usage, durationMs, questions, skipped } = result;
  const tokens = usage.input + usage.output;
  const parts = [plural(steps.length, "step"), duration(durationMs), tokens > 0 && plural(tokens, "token")];
  const totals = parts.filter(Boolean).join(", ");
  visitSteps([...steps, ...result.unfinished], ({ questions = [] }) => {
    for (const { id, lateAnswer } of questions) {
      if (lateAnswer === undefined) continue;
      terminal.log(paint("yellow", "warning: "), `The answer to ${id} came after its deadline, and did not count`);
    }
  });
  if (status === "done") {
    if (!quiet) terminal.log(paint("green", "Done"), `: ${totals}${saved ? `. Saved to ${saved}` : ""}`);
    return;
  }
  if (interrupted) terminal.log(paint("yellow", "Interrupted"), `: ${totals}`);
  else if (status === "paused") {
    for (const question of questions.slice(asked ? 1 : 0)) showQuestion(terminal, question, { withSlots: true });
    terminal.log(paint("yellow", "Paused"), `: ${totals}`);
  } else {
    const held = skipped.filter(({ after }) => after !== undefined).length;
    const cause = withCommandFix(error!).replaceAll("\n", "\n    ");
    terminal.error(error!.node === undefined ? cause : `${error!.node}: ${cause}`);
    if (stack) terminal.log(stacksOf(error!.cause).join("\nCaused by: ") || "No error was thrown in this process");
    terminal.log(paint("red", "Failed"), `: ${totals}${held ? `, ${plural(held, "dependent node")} skipped` : ""}`);
  }
  if (resume === undefined) return saved ? terminal.log(`Saved to ${saved}`) : undefined;
  terminal.log(`The run is saved. To continue it:\n  ${resume}`);
  if (resume.includes("[secret")) terminal.log("First put back the values that are shown as [secret]");
  if (status === "paused") terminal.log(`On a terminal that asks for the answer. Elsewhere, add ${answerFlag(result)}`);
}

/** An error's other properties are left out, since an HTTP client's hold its request. */
function stacksOf(thrown: unknown): string[] {
  const causes = new Set<Error>();
  for (let error = thrown; error instanceof Error && !causes.has(error); error = error.cause) causes.add(error);
  return [...causes].map((error) => error.stack ?? String(error));
}

function answerFlag({ questions }: RunResult): string {
  const slots = slotsOf(questions[0]!);
  const answer = slots.length === 0
    ? "--answer TEXT"
    : `--answer-json ${quote(JSON.stringify(slotAnswers(new Map(slots.map(({ slot }) => [slot, "TEXT"])))))}`;
  // An answer that names its question can be repeated, where a bare one would go to whatever the run asks next.
  const named = `${answer} --question ${quote(questions[0]!.id)}`;
  return questions.length > 1 ? `${named}, or another question's id` : named;
}
