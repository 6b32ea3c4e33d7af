import { z } from "zod";
import { isRecord, type Mapping } from "../../../base/mapping.ts";
import { requiredVerdict } from "../../../graph/edge.ts";
import { defineNodeType, type NodeType } from "../../../graph/node.ts";
import type { WiredNode } from "../../../graph/wiring.ts";
import { asText } from "../../../model/messages.ts";
import { labelIn } from "../../../model/parse.ts";
import { askPerson, readApproval } from "../../../nodes/approval/answer.ts";
import { readField, SHOWS_DENIAL, STD, writeFields } from "./base.ts";
import type { StdInterruptSettings } from "./settings.gen.ts";

/**
 * Asks a person. Writes the answer to the field that `out` names, and `verdict`. Its output has `denied` and
 * `timed_out` for edges to test.
 */
export const stdInterruptNode: NodeType<StdInterruptSettings, "prompt"> = defineNodeType({
  type: "std.interrupt",
  summary: "Asks a person",
  asksPerson: true,
  settings: {
    prompt: z.string().describe("The question"),
    show: z.array(z.string()).default([]).describe("State fields to show above the question"),
    expects: z.enum(["approval", "choice", "text"]).default("approval")
      .describe("What is no denial: a yes or one of the verdicts, only one of the verdicts, or any text"),
    verdicts: z.array(z.string()).default([]).describe("Answers that become the verdict"),
    out: z.string().default("response").describe("The state field that receives the answer"),
    interruptPayload: z.record(z.string(), z.unknown()).default({}).describe("Data for whoever shows the question"),
    timeout: z.number().positive().nullable().default(null).describe("The most seconds to wait for the answer"),
    onTimeout: z.enum(["fail", "continue"]).default("fail").describe("What happens when no answer comes in time"),
  },
  ...STD,
  ...SHOWS_DENIAL,
  family: "person",
  routing: (node) => routesEveryAnswer(node) ? { otherwise: "never" } : {},
  async run(context) {
    const { prompt, show, verdicts, out, interruptPayload, timeout, onTimeout } = context.settings;
    const isMenu = verdicts.some((verdict) => verdictMeansYes(verdict) === undefined);
    const shown = show.map((field) => `${field}:\n${asText(readField(context, field))}`);
    const question = {
      prompt: [...shown, isMenu ? `${prompt} (${verdicts.join(" / ")})` : prompt].join("\n\n"),
      ...Object.keys(interruptPayload).length > 0 && { payload: interruptPayload },
      timeout,
    };
    const value = await askPerson(context, question, {
      failOnTimeout: onTimeout === "fail",
      // A slip in typing a choice should not end the run.
      askAgain: (value) => isMenu && decide(value, context.settings).unclear ? question : undefined,
    });
    if (value === undefined) return { output: { denied: false, timed_out: true } };
    const { answer, verdict, denied } = decide(value, context.settings);
    const output = { answer, verdict, denied, timed_out: false };
    return {
      ...writeFields(context, { [out]: answer, verdict }),
      output,
      denial: denied ? { by: "person" } : undefined,
    };
  },
});

/** Whether a verdict means yes or no, if it means either. */
export function verdictMeansYes(verdict: string): boolean | undefined {
  return readApproval(verdict.replace(/^pass$/i, "yes").replace(/^fail$/i, "no"));
}

/** Whether an approval's edges route a yes, each of its verdicts, a denial and a timeout. */
function routesEveryAnswer(
  { settings: { expects, onTimeout, verdicts }, edges }: WiredNode<StdInterruptSettings>,
): boolean {
  const routed = edges.flatMap((edge) => requiredVerdict(edge) ?? []);
  const tests = (key: string): boolean => edges.some(({ condition }) => (condition as Mapping | null)?.key === key);
  return expects === "approval" && tests("denied") && (onTimeout === "fail" || tests("timed_out")) &&
    routed.some(verdictMeansYes) && [verdicts].flat().every((verdict) => routed.includes(verdict));
}

/** What an answer means. One that is `unclear` is a denial. */
function decide(
  given: unknown,
  { expects, verdicts }: Pick<StdInterruptSettings, "expects" | "verdicts">,
): { answer: unknown; verdict: string; denied: boolean; unclear: boolean } {
  const said = isRecord(given) ? given.answer ?? given.slot_answers ?? given : given;
  // An answer with further parts, such as a reason, is kept whole.
  const answer = isRecord(given) && Object.keys(given).some((key) => key !== "approved" && given[key] !== said)
    ? given
    : said;
  const wordFor = (meant: boolean | undefined): string | undefined =>
    meant === undefined ? undefined : verdicts.find((word) => verdictMeansYes(word) === meant);
  const denial = { answer, verdict: wordFor(false) ?? "denied", denied: true, unclear: false };
  // `{ approved: false }` is a no, whatever else the answer holds.
  if (isRecord(given) && readApproval(given) === false) return denial;
  const chosen = labelIn(said, verdicts);
  const approval = chosen === undefined ? readApproval(said) ?? readApproval(given) : verdictMeansYes(chosen);
  // To an open question, "no" is just an answer, unless one of the verdicts means yes.
  if (approval === false && (expects !== "text" || wordFor(true))) {
    return { ...denial, verdict: chosen ?? denial.verdict };
  }
  const verdict = chosen ?? wordFor(approval) ??
    (expects === "text" ? "answered" : expects === "approval" && approval ? "approved" : undefined);
  return verdict === undefined ? { ...denial, unclear: true } : { answer, verdict, denied: false, unclear: false };
}
