/** The AI SDK's own chat client, which `useChat` wraps, with its state in plain fields. */
import { AbstractChat, DefaultChatTransport, lastAssistantMessageIsCompleteWithApprovalResponses } from "ai";

export class ChatClient extends AbstractChat {
  /** `transport` has the options of the SDK's transport, such as `api`, `headers` and `fetch`. */
  constructor(transport, { id = "chat-1", messages = [] } = {}) {
    const state = {
      status: "ready",
      messages,
      pushMessage: (message) => state.messages = [...state.messages, structuredClone(message)],
      popMessage: () => state.messages = state.messages.slice(0, -1),
      replaceMessage: (index, message) => state.messages = state.messages.with(index, structuredClone(message)),
      snapshot: (value) => structuredClone(value),
    };
    super({ id, state, transport: new DefaultChatTransport(transport) });
  }

  /** Answers the first open approval, and sends the answer if the SDK holds the message to be complete. */
  async approve(approved, reason) {
    const { approval } = this.lastMessage.parts.find(({ state }) => state === "approval-requested");
    await this.addToolApprovalResponse({ id: approval.id, approved, reason });
    if (this.wouldSend) await this.sendMessage();
  }

  /** Whether `useChat` would send a request by itself, when set up for approvals. */
  get wouldSend() {
    return lastAssistantMessageIsCompleteWithApprovalResponses(this);
  }

  /** What the user sees of the last message. */
  get shown() {
    return this.lastMessage.parts.filter(({ type }) => type !== "step-start").map(({ type, text, state }) =>
      type === "text" ? text : `${type} ${text ?? state ?? ""}`.trim()
    );
  }
}
