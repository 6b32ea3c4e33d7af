/** Turns a run's events into the chunks of one assistant message. */
import type { ToolUIPart, UIMessageChunk } from "ai";
import { appendTo, cached } from "../base/mapping.ts";
import type { ModelReply, ToolCall } from "../graph/calls.ts";
import type { Message } from "../graph/state.ts";
import type { Question, Step, ToolCallRecord } from "../graph/step.ts";
import { asData } from "../model/json.ts";
import { messageText } from "../model/messages.ts";
import { isUnfinished } from "../runner/history.ts";
import type { EventOrigin, OpenQuestion, RunEvent, RunResult } from "../runner/options.ts";
import type { ChatResponseOptions } from "./mod.ts";
import { chatIdIn, chatIdOf, type ChatPart, QUESTION_PART } from "./protocol.ts";

type TextKind = "text" | "reasoning";

/** What the client has of a tool call. */
interface ShownCall {
  isSettled: boolean;
  /** What the client believes of its approval. Another tab may have answered first, and differently. */
  readonly approval?: { readonly id: string; readonly approved?: boolean } | "agrees" | undefined;
}

type WriterOptions = ChatResponseOptions & { readonly onError: (error: unknown) => string };

export class ChatWriter {
  readonly #send: (chunk: UIMessageChunk) => void;
  readonly #options: WriterOptions;
  /** Whether we know all that the client has. If not, a resumed run is taken to continue the client's message. */
  readonly #knowsClient: boolean;
  /** The parts that the client had before this response. Each is matched with an event once. */
  readonly #held = new Map<string, ChatPart[]>();
  /** By step and id. */
  readonly #calls = new Map<string, ShownCall>();
  /** The text that is being streamed, by step and model call. */
  readonly #streaming = new Map<string, { kind: TextKind; id: string } | undefined>();
  /** The steps that have said something of their own. */
  readonly #spoke = new Set<string>();
  /** The ids of the tool calls in the message's current step. */
  readonly #stepCalls = new Set<string>();
  /** A response starts in the step where the client's message ended, since a call that it approved is there. */
  #step: "client's" | "open" | "finished" = "client's";
  #parts = 0;
  #runId = "";

  constructor(send: (chunk: UIMessageChunk) => void, options: WriterOptions, held?: readonly ChatPart[]) {
    this.#send = send;
    this.#options = options;
    this.#knowsClient = held !== undefined;
    for (const part of held ?? []) {
      if ("toolCallId" in part) appendTo(this.#held, `tool ${part.toolCallId}`, part);
      else if ("text" in part && part.state !== "streaming") appendTo(this.#held, `${part.type} ${part.text}`, part);
      else if (part.type === QUESTION_PART) appendTo(this.#held, `question ${chatIdIn(part)}`, part);
    }
  }

  write(event: RunEvent): void {
    this.#runId = event.runId;
    if (event.type === "node_end") return this.#endStep(event, event.step);
    if (!this.#isChosen(event)) return;
    const source = `${event.stepId}#${"callIndex" in event ? event.callIndex : ""}`;
    switch (event.type) {
      case "model_call":
        return this.#finishStep();
      case "token":
        this.#spoke.add(event.stepId);
        return this.#stream(source, "text", event.text);
      case "reasoning":
        return this.#stream(source, "reasoning", event.text);
      case "model_result":
        if (!this.#streaming.has(source) && event.call.reply) this.#sayReply(event.call.reply);
        return this.#endStream(source);
      case "tool_call":
        return void this.#showCall(event, event.call);
      case "tool_result":
        return this.#settleCall(event, event.call, event.call);
    }
  }

  end({ status, questions }: RunResult<unknown>): void {
    for (const source of this.#streaming.keys()) this.#endStream(source);
    if (status === "paused") { for (const question of questions) this.#ask(question); }
    this.#finishStep();
    if (status === "failed") return;
    this.#send({
      type: "finish",
      finishReason: questions.some(({ toolCallId }) => toolCallId) ? "tool-calls" : "stop",
    });
  }

  #isChosen({ path }: EventOrigin): boolean {
    const place = `${path.join("/")}/`;
    return this.#options.nodes.some((name) => place.startsWith(`${name}/`));
  }

  #startStep(): void {
    if (this.#step !== "finished") return;
    this.#send({ type: "start-step" });
    this.#step = "open";
  }

  #finishStep(): void {
    if (this.#step === "open") this.#send({ type: "finish-step" });
    this.#step = "finished";
    this.#stepCalls.clear();
  }

  #stream(source: string, kind: TextKind, delta: string): void {
    if (delta === "" || (kind === "reasoning" && this.#options.sendReasoning === false)) return;
    let part = this.#streaming.get(source);
    if (part?.kind !== kind) {
      this.#endStream(source);
      this.#startStep();
      this.#streaming.set(source, part = { kind, id: `${this.#parts++}` });
      this.#send({ type: `${kind}-start`, id: part.id });
    }
    this.#send({ type: `${kind}-delta`, id: part.id, delta });
  }

  #endStream(source: string): void {
    const part = this.#streaming.get(source);
    if (part) this.#send({ type: `${part.kind}-end`, id: part.id });
    this.#streaming.delete(source);
  }

  /** Sends a text that was not streamed, unless the client has it. */
  #say(kind: TextKind, text: string): void {
    if (this.#held.get(`${kind} ${text}`)?.shift()) return;
    this.#stream("whole", kind, text);
    this.#endStream("whole");
  }

  #sayReply({ text, turn = [] }: ModelReply): void {
    this.#say("reasoning", turn.map((part) => part.type === "reasoning" ? part.text : "").join(""));
    this.#say("text", text);
  }

  #endStep(origin: EventOrigin, step: Step): void {
    const { stepId, runId } = origin;
    this.#endStream(`${stepId}#`);
    // The last question about a call is the one that decided it.
    const approvals = new Map(step.questions?.flatMap((it) => it.toolCallId ? [[it.toolCallId, it] as const] : []));
    for (const [id, question] of approvals) {
      const [call, record] = [callIn(question), step.toolCalls.find((record) => record.id === id)];
      // The user is asked about the calls of any node, but sees the results of the chosen ones alone.
      if (record && !this.#isChosen(origin) && question.id) this.#settleCall(origin, call, {}, true);
      if (record || isUnfinished(step) || !(question.id || this.#isChosen(origin))) continue;
      this.#denyCall(origin, call, chatIdOf(runId, question.id ?? `${stepId} ${id}`), question.id !== undefined);
    }
    const hasSpoken = this.#spoke.delete(stepId) || step.modelCalls.length > 0 || step.nested || step.runs;
    if (hasSpoken || !this.#isChosen(origin)) return;
    for (const message of step.deltas.flatMap(({ messages = [] }) => messages) as Message[]) {
      if (message?.role === "assistant") this.#say("text", messageText(message));
    }
  }

  /** Makes sure that the client has a part for the call. `wasAsked` says that an earlier response asked about it. */
  #showCall({ stepId }: Pick<EventOrigin, "stepId">, call: ToolCall, wasAsked = false): ShownCall {
    return cached(this.#calls, `${stepId} ${call.id}`, () => {
      const held = this.#held.get(`tool ${call.id}`)?.shift() as ToolUIPart | undefined;
      if (held) return { isSettled: held.state.startsWith("output-"), approval: held.approval };
      if (wasAsked && !this.#knowsClient) return { isSettled: false, approval: "agrees" };
      // Within a step, the client takes two calls with one id for the same.
      if (this.#stepCalls.has(call.id)) this.#finishStep();
      this.#startStep();
      this.#stepCalls.add(call.id);
      this.#send({ type: "tool-input-available", toolCallId: call.id, toolName: call.name, input: asData(call.args) });
      return { isSettled: false };
    });
  }

  #settleCall(origin: EventOrigin, call: ToolCall, { result, error }: Partial<ToolCallRecord>, wasAsked = false): void {
    const { isSettled, approval } = this.#showCall(origin, call, wasAsked);
    if (isSettled) return;
    this.#correct(approval, true);
    this.#calls.delete(`${origin.stepId} ${call.id}`);
    this.#send(
      error === undefined
        ? { type: "tool-output-available", toolCallId: call.id, output: asData(result) ?? null }
        : { type: "tool-output-error", toolCallId: call.id, errorText: this.#options.onError(new Error(error)) },
    );
  }

  #denyCall(origin: EventOrigin, call: ToolCall, approvalId: string, wasAsked: boolean): void {
    const shown = this.#showCall(origin, call, wasAsked);
    if (shown.isSettled) return;
    shown.isSettled = true;
    if (!shown.approval) this.#send({ type: "tool-approval-request", toolCallId: call.id, approvalId });
    this.#correct(shown.approval ?? { id: approvalId }, false);
    this.#send({ type: "tool-output-denied", toolCallId: call.id });
  }

  /** The SDK refuses a message in which a call's outcome does not match its approval. */
  #correct(approval: ShownCall["approval"], approved: boolean): void {
    if (typeof approval !== "object" || approval.approved === approved) return;
    this.#send({ type: "tool-approval-response", approvalId: approval.id, approved });
  }

  #ask(question: OpenQuestion): void {
    const { prompt, payload, toolCallId } = question;
    const id = chatIdOf(this.#runId, question.id);
    if (toolCallId) {
      this.#showCall({ stepId: question.id }, callIn(question));
      return this.#send({ type: "tool-approval-request", toolCallId, approvalId: id });
    }
    if (this.#held.has(`question ${id}`)) return;
    this.#finishStep();
    this.#say("text", prompt);
    this.#send({ type: QUESTION_PART, id, data: asData({ prompt, payload }) });
  }
}

/** The call that an approval is about. */
function callIn({ toolCallId, payload }: Question): ToolCall {
  const { tool = "", args } = payload as { tool?: string; args?: unknown } ?? {};
  return { id: toolCallId!, name: tool, args };
}
