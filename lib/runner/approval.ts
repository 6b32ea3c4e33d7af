import { isMapping } from "../graph/mapping.ts";

const YES = /^(y|yes|true|ok|okay|approve|approved)[.!]*$/i;

/** Whether an answer is a plain yes: `true`, a word such as "yes", or `{ approved: true }`. Anything unclear is not. */
export function isApproval(answer: unknown): boolean {
  const said = isMapping(answer) ? answer.approved : answer;
  return said === true || (typeof said === "string" && YES.test(said.trim()));
}
