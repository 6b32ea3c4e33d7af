/** Reads a request of `useChat`, and finds the run that it starts or continues. */
import type { UIMessage } from "ai";
import { refusal } from "../base/issues.ts";
import type { Graph } from "../graph/graph.ts";
import type { Message } from "../graph/state.ts";
import type { QuestionRecord } from "../graph/step.ts";
import { messageText } from "../model/messages.ts";
import { loadSdk } from "../model/sdk.ts";
import { visitSteps } from "../runner/history.ts";
import { resumeGraph, runGraph } from "../runner/mod.ts";
import type { ExecutionOptions, RunEvent, RunResult } from "../runner/options.ts";
import { isOpen } from "../runner/questions.ts";
import { eventsOfRun } from "../runner/step_events.ts";
import { type RunStream, streamOf } from "../runner/stream.ts";
import type { ChatOptions } from "./mod.ts";
import { chatIdIn, chatIdOf, type ChatPart, digest, partsHeld, QUESTION_PART } from "./protocol.ts";

/** A request's messages, from the end. */
interface ChatRequest {
  /** The parts of the assistant's message that the response is to continue. They hold the answers to approvals. */
  readonly continued: readonly ChatPart[];
  /** The user's last messages. */
  readonly said: readonly UIMessage[];
  /** All that came before those. */
  readonly history: readonly UIMessage[];
}

/** A run that has begun, with the answers that the request brings for it. */
interface Begun {
  readonly run: RunResult<unknown>;
  readonly answers: Record<string, unknown>;
  readonly held: readonly ChatPart[];
}

type Listener = ExecutionOptions["onEvent"];

const MOVED_ON = { approved: false, reason: "I did not answer this, and wrote a new message" };

export async function streamChat(graph: Graph, chat: ChatOptions): Promise<RunStream> {
  const { messages, previous, inputs, thread, ...options } = chat;
  const { store } = options;
  if ((store === undefined) !== (thread === undefined)) {
    throw refusal("missing_value", [store ? "thread" : "store"], "A chat takes both store and thread, or neither");
  }
  const request = await readRequest(messages);
  const said = request.said.map(({ id, role, parts }) => ({ id, role, parts }));
  // Made here, so that a request can reach no run outside its thread, and one that is sent again finds its own.
  const id = `chat-${digest([thread, said])}`;
  const [last] = await store?.list({ thread, limit: 1 }) ?? [];
  const latest = store ? last && await store.read(last.id) : previous;
  const own = latest?.id === id ? latest : await store?.read(id);
  const begun = (latest && answeredInWords(latest, request)) ?? (own && begunOf(own, request, {}, []));
  if (!begun && request.continued.some((part) => "approval" in part && part.state === "approval-responded")) {
    throw refusal("invalid_value", ["messages"], [
      "The run that asked for this approval was not found",
      "Pass its store and thread, or its result as previous",
    ]);
  }

  async function start(onEvent: Listener): Promise<RunResult> {
    let ended = latest;
    // A thread takes no new turn while one waits, and a user may well pass over a question, or never have seen it.
    if (latest && last && last.status !== "done" && last.status !== "failed") {
      const answers = Object.fromEntries(latest.questions.map(({ id }) => [id, MOVED_ON]));
      // A no approves nothing, so a graph that has changed meanwhile need not close the thread for good.
      const upgrade = options.upgrade ?? last.status === "paused";
      const passing = { answers, upgrade, onQuestion: () => MOVED_ON, onEvent: undefined };
      ended = await resumeGraph(graph, latest.id!, { ...options, ...passing });
    }
    // A thread has the history already, and its copy cannot have been forged.
    const added = thread === undefined ? [...request.history, ...said] : [...actedIn(ended), ...said];
    return await runGraph(graph, { ...options, id, thread, inputs: { ...inputs, messages: added }, onEvent });
  }
  async function goOn({ run, answers }: Begun, onEvent: Listener): Promise<RunResult> {
    const waits = run.status === "paused" && Object.keys(answers).length === 0 && !run.questions.some(isOverdue);
    if (run.status === "done" || waits) return run as RunResult;
    return await resumeGraph(graph, store ? run.id! : run, { ...options, answers, onEvent });
  }
  const stream = streamOf(
    graph,
    (emit) => withWholeTurn(begun?.run, emit!, (onEvent) => begun ? goOn(begun, onEvent) : start(onEvent)),
    options.onEvent,
  );
  partsHeld.set(stream, begun?.held ?? []);
  return stream;
}

/** The messages of a failed turn in which a tool did its work. The thread lacks them, so the model might act again. */
function actedIn(turn: RunResult<unknown> | undefined): Message[] {
  if (turn?.status !== "failed") return [];
  let hasActed = false;
  visitSteps(turn.steps, ({ toolCalls }) => void (hasActed ||= toolCalls.some(({ error }) => error === undefined)));
  const changes = [turn.inputs, ...turn.steps.flatMap(({ deltas }) => deltas)];
  return hasActed ? changes.flatMap(({ messages }) => messages ?? []) : [];
}

async function readRequest(given: unknown): Promise<ChatRequest> {
  const checked = await (await loadSdk()).safeValidateUIMessages({ messages: given });
  if (!checked.success) throw refusal("invalid_value", ["messages"], "Expected the messages that useChat sends");
  const messages = [...checked.data];
  if (messages.some(({ role }) => role === "system")) {
    throw refusal("invalid_value", ["messages"], ["A client may send no system message", "Use a node's instructions"]);
  }
  const continued = messages.at(-1)!.role === "assistant" ? messages.pop()!.parts : [];
  const said = messages.splice(messages.findLastIndex(({ role }) => role !== "user") + 1);
  if (said.length === 0) throw refusal("invalid_value", ["messages"], "There is no message of the user's to reply to");
  return { continued, said, history: messages };
}

/** The questions that a run has paused for, open or not, by the ids that the client knows them by. */
function questionsOf({ id: runId, steps, unfinished }: RunResult<unknown>): Map<string | undefined, QuestionRecord> {
  const questions = new Map<string | undefined, QuestionRecord>();
  visitSteps([...steps, ...unfinished], (step) => {
    for (const question of step.questions ?? []) {
      if (question.id) questions.set(chatIdOf(runId!, question.id), question);
    }
  });
  return questions;
}

/** The run, if the user's last words answer a question that it has just put to them. */
function answeredInWords(run: RunResult<unknown>, request: ChatRequest): Begun | undefined {
  const questions = questionsOf(run);
  const answer = request.said.map((message) => messageText(message as Message)).join("\n");
  const asked = request.history.at(-1)?.parts.filter(({ type }) => type === QUESTION_PART)
    .map((part) => questions.get(chatIdIn(part)));
  // A request that is sent again must not answer the next question too.
  const question = asked?.find((it) => it?.answer === answer) ?? asked?.find((it) => it && isOpen(it));
  if (!question) return undefined;
  const ofThisRun = request.history.filter(({ parts }) => parts.some((part) => questions.has(chatIdIn(part))));
  // A question that is still open is put again, since only the last message can be answered.
  const isSettled = (part: ChatPart): boolean => {
    const it = questions.get(chatIdIn(part));
    return !it || it === question || !isOpen(it);
  };
  const held = ofThisRun.flatMap(({ parts }) => parts).filter(isSettled);
  return begunOf(run, request, isOpen(question) ? { [question.id!]: answer } : {}, held);
}

function begunOf(
  run: RunResult<unknown>,
  { continued }: ChatRequest,
  answers: Begun["answers"],
  held: Begun["held"],
): Begun {
  const questions = questionsOf(run);
  for (const part of continued) {
    const question = questions.get(chatIdIn(part));
    if (!question || !isOpen(question) || !("approval" in part) || part.state !== "approval-responded") continue;
    // The call is the run's own, so whatever the client made of its arguments has no effect.
    const { approved, reason } = part.approval;
    answers[question.id!] = { approved, ...reason && { reason } };
  }
  return { run, answers, held: [...held, ...continued] };
}

function isOverdue({ deadline = Infinity }: QuestionRecord): boolean {
  return Date.now() > deadline;
}

/** Adds the events of what was done before this request, or meanwhile by another, to those of its own work. */
async function withWholeTurn(
  earlier: RunResult<unknown> | undefined,
  emit: NonNullable<Listener>,
  work: (onEvent: Listener) => Promise<RunResult>,
): Promise<RunResult> {
  const told = new Set<string>();
  const tell = (event: RunEvent): void => (told.add(keyOf(event)), emit(event));
  const catchUp = (run: RunResult<unknown>): void =>
    [...eventsOfRun(run, run.id!)].filter((event) => !told.has(keyOf(event))).forEach(tell);
  if (earlier) catchUp(earlier);
  const result = await work(tell);
  catchUp(result);
  return result;
}

function keyOf(event: RunEvent): string {
  const part = "callIndex" in event
    ? event.callIndex
    : "call" in event
    ? event.call.id
    : "step" in event && event.step.status;
  return `${event.type} ${event.stepId} ${part}`;
}
