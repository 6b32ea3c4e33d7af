import { isMapping } from "../../base/mapping.ts";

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
