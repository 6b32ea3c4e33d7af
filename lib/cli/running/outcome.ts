/** Prints how a run ended: its state on standard output, and what to do next on standard error. */
import { Cursor } from "../../base/cursor.ts";
import { issueOf } from "../../base/issues.ts";
import type { Mapping } from "../../base/mapping.ts";
import { encodeValue } from "../../codec/value_encoder.ts";
import { COMMAND_PARTS } from "../../dialects/all.ts";
import type { RunResult } from "../../runner/options.ts";
import { printJson } from "../../syntax/json.ts";
import { printYaml } from "../../syntax/yaml/print.ts";
import { printIssues, withCommandFix } from "../report.ts";
import { quote } from "../shell.ts";
import { paint, type Terminal } from "../terminal.ts";
import { showQuestion, slotAnswers, slotsOf } from "./ask.ts";
import { count, duration } from "./progress.ts";

export interface Outcome {
  readonly result: RunResult;
  readonly interrupted: boolean;
  /** Whether the open question has been shown already. */
  readonly asked: boolean;
  /** Where the result is. */
  readonly saved: string | undefined;
  /** The command that continues the run. */
  readonly resume: string | undefined;
}

export async function printProduct(terminal: Terminal, outcome: Outcome, asJson: boolean): Promise<void> {
  const { result: { status, error, state, steps, skipped, questions, usage, durationMs }, saved, resume } = outcome;
  if (!asJson && status !== "done") return;
  const product = COMMAND_PARTS.map(({ product }) => product?.(outcome.result)).find(Boolean);
  if (product && !asJson) return terminal.out(product.output);
  const cursor = new Cursor();
  const encode = (value: unknown): unknown => encodeValue(value, cursor, { maxValues: Infinity });
  terminal.out(
    !asJson ? printYaml(encode(state)) : printJson({
      status,
      error: error && { code: error.code, node: error.node, message: withCommandFix(error) },
      ...product && { output: product.output, ...encode(product.more) as Mapping },
      state: encode(state),
      steps: steps.map(({ node, status, durationMs }) => ({ node, status, duration_ms: durationMs })),
      skipped,
      questions: questions.map(({ id, node, prompt, payload }) => ({
        id,
        node,
        prompt,
        payload: encode(payload ?? null),
      })),
      usage,
      duration_ms: durationMs,
      saved,
      resume,
    }),
  );
  const unprinted = cursor.issues.map(({ code, path }) =>
    issueOf(code, path, "This is not data, so it is printed as null")
  );
  await printIssues(terminal, unprinted, { severity: "warning" });
}

export function printEnding(terminal: Terminal, outcome: Outcome, quiet: boolean): void {
  const { result, interrupted, asked, saved, resume } = outcome;
  const { status, error, steps, usage, durationMs, questions, skipped } = result;
  const tokens = usage.input + usage.output;
  const totals = [count(steps.length, "step"), duration(durationMs), ...tokens ? [count(tokens, "token")] : []].join(
    ", ",
  );
  if (status === "done") {
    if (!quiet) terminal.say(paint("green", "Done"), `: ${totals}${saved ? `. Saved to ${saved}` : ""}`);
    return;
  }
  if (interrupted) terminal.say(paint("yellow", "Interrupted"), `: ${totals}`);
  else if (status === "paused") {
    for (const question of questions.slice(asked ? 1 : 0)) showQuestion(terminal, question, { withSlots: true });
    terminal.say(paint("yellow", "Paused"), `: ${totals}`);
  } else {
    const held = skipped.filter(({ after }) => after !== undefined).length;
    const cause = withCommandFix(error!).replaceAll("\n", "\n    ");
    terminal.say(paint("red", "error: "), error!.node === undefined ? cause : `${error!.node}: ${cause}`);
    terminal.say(paint("red", "Failed"), `: ${totals}${held ? `, ${count(held, "dependent node")} skipped` : ""}`);
  }
  if (resume === undefined) return saved ? terminal.say(`Saved to ${saved}`) : undefined;
  terminal.say(`The run is saved. To continue it:\n  ${resume}`);
  if (status === "paused") terminal.say(`On a terminal that asks for the answer. Elsewhere, add ${answerFlag(result)}`);
}

function answerFlag({ questions }: RunResult): string {
  const slots = slotsOf(questions[0]!);
  const answer = slots.length === 0
    ? "--answer TEXT"
    : `--answer-json ${quote(JSON.stringify(slotAnswers(new Map(slots.map(({ slot }) => [slot, "TEXT"])))))}`;
  return questions.length > 1 ? `${answer} for the first question, or --question ID too for another` : answer;
}
