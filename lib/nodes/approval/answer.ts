/** Asks a person, and reads the answer. Every built-in question goes through here. */
import { inspect } from "node:util";
import { isRecord } from "../../base/mapping.ts";
import type { Awaitable } from "../../base/types.ts";
import type { NodeContext } from "../../graph/context.ts";
import type { Question } from "../../graph/step.ts";

const YES = /^(y|yes|yeah|yep|ok|okay|true|approved?|accept(ed)?|confirm(ed)?|allow|proceed|go ahead)$/;
const NO = /^(n|no|nope|false|deny|denied|reject(ed)?|declined?|cancel|stop|abort)$/;

/**
 * Reads a yes or a no: a boolean, a plain word, or `{ approved }`. Anything else, such as "yes, but not
 * today", gives `undefined`, which is never an approval.
 */
export function readApproval(answer: unknown): boolean | undefined {
  const said = isRecord(answer) ? answer.approved : answer;
  if (typeof said === "boolean") return said;
  if (typeof said !== "string") return undefined;
  const words = said.normalize("NFKC").trim().toLowerCase().replace(/(,? (please|thanks|thank you))?[.!]{0,3}$/, "");
  return YES.test(words) ? true : NO.test(words) ? false : undefined;
}

type Asker = Pick<NodeContext<unknown>, "ask">;

export interface AskOptions {
  /** Whether to throw when time runs out. */
  readonly failOnTimeout?: boolean;
  /** Gives the question to put again if an answer cannot be used. */
  readonly askAgain?: (answer: unknown) => Awaitable<Question | undefined>;
}

const MAX_ASKS = 3;

/** Gives the answer, or `undefined` if time ran out. The last answer is given even if it cannot be used. */
export async function askPerson(context: Asker, question: Question, options: AskOptions = {}): Promise<unknown> {
  for (let asks = 1;; asks++) {
    const answer = await context.ask(question);
    if (answer === undefined && options.failOnTimeout) {
      throw new Error(`No answer came ${question.timeout ? `within ${question.timeout} seconds` : "in time"}`);
    }
    const again = answer !== undefined && asks < MAX_ASKS && await options.askAgain?.(answer);
    if (!again) return answer;
    question = again;
  }
}

export interface Approval {
  readonly approved: boolean;
  /** The arguments to use instead, if the person gave any. */
  readonly args?: unknown;
  /** All that the person said besides a plain yes or no. */
  readonly remark: string;
}

/**
 * Asks whether to go ahead. A yes with a part that cannot be used is asked again, since acting on it would do
 * something other than the person meant. `checkArgs` says what is wrong with corrected arguments.
 */
export async function askApproval(
  context: Asker,
  question: Question,
  checkArgs: (args: unknown) => Awaitable<string | undefined> = () => "This question has none to correct",
): Promise<Approval> {
  async function problemWith(answer: unknown): Promise<string | undefined> {
    if (!isRecord(answer) || readApproval(answer) === false) return undefined;
    const { approved: _, reason: __, args, ...others } = answer;
    const [unknown] = Object.keys(others);
    if (unknown !== undefined) return `It has the key ${unknown}, and takes only approved, args and reason`;
    if (!readApproval(answer)) return "It needs approved, as true or false";
    const problem = args === undefined ? undefined : await checkArgs(args);
    return problem && `Its args do not fit. ${problem}`;
  }
  const answer = await askPerson(context, question, {
    async askAgain(answer) {
      const problem = await problemWith(answer);
      return problem
        ? { ...question, prompt: `${question.prompt}\n\nThat answer was not used. ${problem}` }
        : undefined;
    },
  });
  const said = readApproval(answer);
  if (!isRecord(answer)) return { approved: said === true, remark: said === undefined ? textOf(answer ?? "") : "" };
  const { approved: _, args, reason, ...others } = answer;
  if (said && !await problemWith(answer)) return { approved: true, args, remark: textOf(reason ?? "") };
  const isPlainNo = said === false && args === undefined && Object.keys(others).length === 0;
  return { approved: false, remark: textOf(isPlainNo ? reason ?? "" : answer) };
}

export function withRemark(text: string, remark: string): string {
  return remark ? `${text}. They said: ${remark}` : text;
}

function textOf(said: unknown): string {
  return typeof said === "string" ? said : inspect(said, { depth: null, breakLength: Infinity });
}
