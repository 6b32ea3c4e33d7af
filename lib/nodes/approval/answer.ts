/** Asks a person, and reads the answer. Every built-in question goes through here. */
import { isMapping } from "../../base/mapping.ts";
import type { NodeContext } from "../../graph/context.ts";
import type { Question } from "../../graph/step.ts";

const YES = /^(y|yes|yeah|yep|ok|okay|true|approved?|accept(ed)?|confirm(ed)?|allow|proceed|go ahead)$/;
const NO = /^(n|no|nope|false|deny|denied|reject(ed)?|declined?|cancel|stop|abort)$/;

/**
 * Reads a yes or a no: a boolean, a plain word, or `{ approved }`. Anything else, such as "yes, but not
 * today", gives `undefined`, which is never an approval.
 */
export function readApproval(answer: unknown): boolean | undefined {
  const said = isMapping(answer) ? answer.approved : answer;
  if (typeof said === "boolean") return said;
  if (typeof said !== "string") return undefined;
  const words = said.normalize("NFKC").trim().toLowerCase().replace(/(,? (please|thanks|thank you))?[.!]{0,3}$/, "");
  return YES.test(words) ? true : NO.test(words) ? false : undefined;
}

export interface Answer {
  /** As it was given. `undefined` if time ran out. */
  readonly value: unknown;
  /** Whether it is a plain yes. */
  readonly approved: boolean;
}

export interface AskOptions {
  /** Whether to throw when time runs out. */
  readonly failOnTimeout?: boolean;
  /** Tells whether an answer cannot be used, so that the question is put again. */
  readonly isUnclear?: (value: unknown) => boolean;
}

const MAX_ASKS = 3;

export async function askPerson(
  context: Pick<NodeContext<unknown>, "ask">,
  question: Question,
  { failOnTimeout = false, isUnclear }: AskOptions = {},
): Promise<Answer> {
  for (let asks = 1;; asks++) {
    const value = await context.ask(question);
    if (value === undefined && failOnTimeout) {
      throw new Error(`No answer came ${question.timeout ? `within ${question.timeout} seconds` : "in time"}`);
    }
    if (value !== undefined && asks < MAX_ASKS && isUnclear?.(value)) continue;
    return { value, approved: readApproval(value) === true };
  }
}
