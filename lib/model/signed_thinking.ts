/**
 * Claude signs its thinking for everything that came before it: the system prompt, the tools and the earlier messages.
 * Sent after anything else, as by another node or from a ledger, it gets HTTP 400. So each signed part is marked with a
 * hash of that prefix, and is left out of a request whose own prefix differs.
 *
 * The mark is among the part's `providerOptions`, which the SDK's chat messages carry to a browser and back.
 */
import { createHash } from "node:crypto";
import type { ContentPart } from "../graph/calls.ts";
import type { Message } from "../graph/state.ts";
import { asData, sortedText } from "./json.ts";

const MARK = "graphkeep";

/** OpenAI's and Google's reasoning is not bound to a prefix, and they refuse a turn that has lost it. */
function isSigned({ type, providerOptions = {} }: ContentPart): boolean {
  return type === "reasoning" && Object.values(providerOptions).some((it) => it?.signature ?? it?.redactedData);
}

/** One request's conversation, with only the signed thinking that holds in it. */
export class SignedConversation {
  readonly messages: Message[] = [];
  /** Whether it has signed thinking of unknown origin, such as the caller's own. */
  hasUnmarked = false;
  readonly #setup: unknown;
  #hash: ReturnType<typeof createHash> | undefined;
  #hashed = 0;

  /** `setup` is whatever else of the request comes before the messages. */
  constructor(messages: readonly Message[], setup: unknown, { keepUnmarked }: { keepUnmarked: boolean }) {
    this.#setup = setup;
    for (const message of messages) {
      if (message.role !== "assistant" || !message.content.some(isSigned)) {
        this.messages.push(message);
        continue;
      }
      const prefix = this.#prefix();
      const content = (message.content as ContentPart[]).flatMap((part) => {
        if (!isSigned(part)) return part;
        const { [MARK]: mark, ...providerOptions } = part.providerOptions!;
        this.hasUnmarked ||= keepUnmarked && !mark;
        return (mark ? mark.prefix === prefix : keepUnmarked) ? { ...part, providerOptions } : [];
      });
      this.messages.push({ ...message, content });
    }
  }

  /** Marks the turn that answered this conversation. */
  mark(turn: readonly ContentPart[]): ContentPart[] {
    return turn.map((part) =>
      isSigned(part)
        ? { ...part, providerOptions: { ...part.providerOptions, [MARK]: { prefix: this.#prefix() } } }
        : part
    );
  }

  #prefix(): string {
    this.#hash ??= createHash("sha256").update(sortedText(asData(this.#setup)));
    for (; this.#hashed < this.messages.length; this.#hashed++) {
      const { role, content } = this.messages[this.#hashed]!;
      this.#hash.update(sortedText(asData([role, content])));
    }
    return this.#hash.copy().digest("hex").slice(0, 16);
  }
}
