/** Does one step's calls and records them. What the journal or a replay already has is not done again. */
import { isDeepStrictEqual } from "node:util";
import { after, isTimeout, since, timeoutError } from "../base/async.ts";
import { deepClone, frozen } from "../base/frozen.ts";
import { ExplainedError, messageOf, suggest } from "../base/issues.ts";
import { isBlottedCopy } from "../base/secrets/scanner.ts";
import { mapAllTexts } from "../base/secrets/walk.ts";
import type { ModelReply, ModelRequest, ToolCall } from "../graph/calls.ts";
import type { ModelCallOptions, ToolCallOptions } from "../graph/context.ts";
import type { Question, QuestionRecord, Step, StepStatus, ToolCallRecord } from "../graph/step.ts";
import { type ToolCaller, toolOptions } from "../model/tool_options.ts";
import { errorOutput, forModel, invokeTool, needsApproval, storableResult } from "../model/tools.ts";
import { sendToModel } from "../model/transport.ts";
import type { Tool } from "../settings/tool.ts";
import { Attempt, type Call } from "./attempts.ts";
import { type Frame, StepFrames } from "./frame.ts";
import { discardedOf, usageOf } from "./history.ts";
import type { RunScope } from "./host.ts";
import {
  emptyLists,
  hasSameSharedInputs,
  Journal,
  type RecordKind,
  type RecordLists,
  type Records,
  soundCalls,
} from "./journal.ts";
import { Meter } from "./meter.ts";
import type { EventOrigin } from "./options.ts";
import { isOpen } from "./questions.ts";
import { Stop } from "./stop.ts";
import { checkStorable } from "./storable.ts";

/** How long a step that has failed waits for its tool calls. One that takes longer may be made again. */
const GRACE_MS = 5000;

const WORK_NAMES = { modelCalls: "call", toolCalls: "call", questions: "question", nested: "node", runs: "run" };

export class Recorder {
  readonly attempt: Attempt;
  readonly journal: Journal;
  readonly meter: Meter;
  /** In the order in which the work began. A gap is work that is under way, or was cut short. */
  readonly records: RecordLists<undefined> = emptyLists();
  /** Whether a question, here or in something nested, waits for its answer. */
  isPaused = false;
  /** Whether a stop ended some of the work. */
  #wasStopped = false;
  readonly #scope: RunScope;
  readonly #origin: EventOrigin;
  readonly #frames: StepFrames;
  readonly #running = new Set<Promise<unknown>>();

  constructor(scope: RunScope, origin: EventOrigin, earlier: Step | undefined, frame: Frame, outer?: Attempt) {
    this.attempt = new Attempt(outer);
    this.#scope = scope;
    this.#origin = origin;
    this.journal = new Journal(earlier);
    if (this.journal.isRetry) this.attempt.resume(earlier!, origin.path);
    this.#frames = new StepFrames(frame, this.journal);
    this.meter = new Meter(scope);
  }

  /**
   * All recorded work passes through here. `perform` is given the journal's record of it, if there is one.
   * `pauses` is for work that can be left unfinished, and tells whether it waits for an answer.
   */
  record<Kind extends RecordKind>(
    kind: Kind,
    work: Partial<Records[Kind]>,
    perform: (earlier: Records[Kind] | undefined, index: number, frame: Frame) => Promise<Records[Kind]>,
    pauses?: (record: Records[Kind]) => boolean,
  ): Promise<Records[Kind]> {
    return this.#track(async () => {
      if (this.#scope.host.mustStore && kind !== "nested") checkStorable(work, WORK_NAMES[kind]);
      const records: (Records[Kind] | undefined)[] = this.records[kind];
      const call = kind === "modelCalls" || kind === "toolCalls"
        ? { kind, path: this.#origin.path } as Call
        : undefined;
      const own = this.#takeFromJournal(kind, work);
      // A recording has the calls of every attempt.
      const reused = call && !own && !this.#scope.host.replay && this.attempt.reuse({ ...call, record: work as never });
      const earlier = (reused || own) as Records[Kind] | undefined;
      // What nested work did before must outlast a stop that comes while it waits for its slot.
      const index = records.push(kind === "questions" ? undefined : earlier) - 1;
      const frame = this.#frames.begin(kind, work, earlier, index);
      const record = records[index] = await this.meter.run(kind, work, earlier, () => perform(earlier, index, frame));
      if (call && !reused) this.attempt.add({ ...call, record: record as never });
      frame.hasFailed = "error" in record;
      const { log } = this.#scope.host;
      if (log && !pauses?.(record) && !this.#frames.has(record)) await log.writeRecord(frame, record);
      if (pauses) this.#scope.stop.signal.throwIfAborted();
      if (pauses && kind !== "questions" && this.#scope.limits.failure) this.meter.refuse();
      if (pauses?.(record)) this.#pause();
      return record;
    });
  }

  #takeFromJournal<Kind extends RecordKind>(kind: Kind, work: Partial<Records[Kind]>): Records[Kind] | undefined {
    const spare = kind === "toolCalls" && !this.#scope.host.replay &&
      this.attempt.find({ kind: "toolCalls", path: this.#origin.path, record: work });
    // Of several calls that are alike, the step's own record may be of a later one.
    if (spare && !isDeepStrictEqual(spare.result, (this.journal.find(kind, work) as ToolCallRecord)?.result)) return;
    const mayDiffer = kind === "runs" && this.#scope.host.isUpgraded;
    return this.journal.take(kind, work) ??
      (mayDiffer ? this.journal.take(kind, work, hasSameSharedInputs) : undefined);
  }

  /** Call it before the node is tried again within this step. */
  restart(): void {
    this.attempt.restart();
    this.#frames.restart();
  }

  /** Starts some work, unless the step has paused or stopped: code that catches either must not go on to act. */
  async #track<T>(start: () => Promise<T>): Promise<T> {
    const { stop } = this.#scope;
    if (this.meter.wasRefused) this.meter.refuse();
    const work = stop.failure ? Promise.reject(stop.signal.reason) : this.isPaused ? this.#pause() : start();
    this.#running.add(work);
    try {
      return await work;
    } catch (error) {
      this.#wasStopped ||= stop.failure !== undefined;
      throw error;
    } finally {
      this.#running.delete(work);
    }
  }

  #pause(): never {
    this.isPaused = true;
    throw new Error("The run is pausing for an answer");
  }

  /** Throws a pause or a stop again. If the node caught one, what it returned is not its finished work. */
  throwIfInterrupted(): void {
    if (this.#wasStopped) this.#scope.stop.signal.throwIfAborted();
    if (this.meter.wasRefused) this.meter.refuse();
    if (this.isPaused) this.#pause();
  }

  /** Waits for the work that is still under way, so that none of it is lost. */
  async settle(): Promise<void> {
    await Promise.allSettled(this.#running);
  }

  /** After a failure: lets the tool calls that are under way end, so that their results are kept. */
  async finishToolCalls(): Promise<void> {
    if (this.#running.size === 0 || !this.records.toolCalls.includes(undefined)) return;
    const { promise: isLate, resolve } = Promise.withResolvers<void>();
    const cancel = after(GRACE_MS, resolve);
    await Promise.race([this.settle(), isLate]);
    cancel();
  }

  sleep(milliseconds: number): Promise<void> {
    const { host, stop } = this.#scope;
    // If recorded work is still ahead, this wait was done before it.
    return this.#track(() => host.replay || !this.journal.isEmpty ? Promise.resolve() : stop.sleep(milliseconds));
  }

  async callModel(given: ModelRequest, options: ModelCallOptions & { lightweight: boolean }): Promise<ModelReply> {
    const { host, plan } = this.#scope;
    const request = frozen(given);
    let tried: Tried<ModelReply> | undefined;
    const { reply, error } = await this.record("modelCalls", { request }, async (earlier, callIndex) => {
      if (earlier) return earlier;
      host.emit?.({ type: "model_call", ...this.#origin, callIndex, request });
      const [tokens, reasoning] = [this.tokens("token", callIndex), this.tokens("reasoning", callIndex)];
      let record = this.#replayed("modelCalls", { request });
      if (record?.reply?.text) tokens?.write(record.reply.text);
      if (!record) {
        const sending = {
          ...options,
          graphModel: plan.graph.settings.model,
          onToken: tokens?.write,
          onReasoning: reasoning?.write,
          around: host.tracing?.modelCall.bind(host.tracing, this.#origin, request),
        };
        tried = await this.#try(options, (signal) => sendToModel(request, host.options, { ...sending, signal }));
        record = { request, ...tried.value && { reply: tried.value }, ...tried.summary };
      }
      reasoning?.end();
      tokens?.end();
      host.emit?.({ type: "model_result", ...this.#origin, callIndex, call: record });
      return record;
    });
    if (!reply) throw tried?.thrown instanceof ExplainedError ? tried.thrown : new Error(error);
    return reply;
  }

  async callTool(
    given: Tool | undefined,
    asked: ToolCall,
    caller: ToolCaller,
    options: ToolCallOptions = {},
  ): Promise<unknown> {
    const { host } = this.#scope;
    const call = frozen(asked);
    let tried: Tried<unknown> | undefined;
    const { onModelOutput } = options;
    const { result, modelOutput, error, timedOut } = await this.record("toolCalls", call, async (earlier, _, frame) => {
      if (earlier) return earlier;
      host.emit?.({ type: "tool_call", ...this.#origin, call });
      let record = this.#replayed("toolCalls", call);
      if (!record) {
        const { value = {}, thrown, summary } = tried = await this.#try(options, async (signal) => {
          const tool = given ?? host.tools.get(call.name);
          if (!tool) throw new Error(`The run has no tool named ${call.name}${suggest(call.name, host.tools)}`);
          const second = await toolOptions(call, caller, this.records.modelCalls, {
            abortSignal: signal,
            idempotencyKey: frame.key,
          });
          const invoke = (): Promise<unknown> => invokeTool(tool, deepClone(call), second, options);
          const result = await (host.tracing?.toolCall(this.#origin, call, invoke) ?? invoke());
          return onModelOutput
            ? await forModel(tool, call, result)
            : { result: host.mustStore ? storableResult(result) : result };
        });
        const timedOut = summary.error !== undefined && isTimeout(options.signal?.reason);
        const { result, modelOutput = summary.error !== undefined && onModelOutput && errorOutput(thrown) } = value;
        const outcome = { ...result !== undefined && { result }, ...modelOutput && { modelOutput } };
        record = { ...call, ...outcome, ...summary, ...timedOut && { timedOut } };
      }
      host.emit?.({ type: "tool_result", ...this.#origin, call: record });
      return record;
    });
    if (modelOutput) onModelOutput?.(modelOutput);
    if (error !== undefined) throw timedOut ? timeoutError(error) : tried?.thrown ?? new Error(error);
    return result;
  }

  async needsApproval(tool: Tool, call: ToolCall, caller: ToolCaller): Promise<boolean> {
    const replayed = this.#scope.host.replay?.journalOf(this.#origin.path);
    const wasMade = this.attempt.find({ kind: "toolCalls", path: this.#origin.path, record: call }) !== undefined;
    return this.journal.neededApproval(call, wasMade) ?? replayed?.neededApproval(call) ??
      await needsApproval(
        tool,
        call,
        () => toolOptions(call, caller, this.records.modelCalls, { abortSignal: this.#scope.stop.signal }),
      );
  }

  async ask({ prompt, payload, timeout, toolCallId }: Question): Promise<unknown> {
    const details = { ...payload !== undefined && { payload }, ...toolCallId && { toolCallId } };
    const question = frozen({ prompt, ...details, ...timeout != null && { timeout } });
    const perform = async (earlier?: QuestionRecord): Promise<QuestionRecord> => {
      const known = earlier ?? this.#replayed("questions", question);
      return known && !isOpen(known) ? known : await this.#askHandler(known ?? question);
    };
    return (await this.record("questions", question, perform, isOpen)).answer;
  }

  /** Puts a question to `onQuestion`. It stays open if the run has no such handler, or is stopped meanwhile. */
  async #askHandler(question: QuestionRecord): Promise<QuestionRecord> {
    const { host: { options: { onQuestion }, scanner }, stop } = this.#scope;
    const deadline = question.deadline ?? Date.now() + (question.timeout ?? Infinity) * 1000;
    // A question that was paused for without a deadline does not get one later.
    const open = question.id || deadline === Infinity ? question : { ...question, deadline };
    if (!onQuestion) return open;
    const waiting = new Stop({ parent: stop, timeout: deadline === Infinity ? null : (deadline - Date.now()) / 1000 });
    try {
      const { node, path } = this.#origin;
      const shown = { ...mapAllTexts(deepClone(question), scanner.hideGiven), node, path };
      const answer = frozen(await waiting.race(Promise.resolve(onQuestion(shown, { signal: waiting.signal }))));
      if (this.#scope.host.mustStore) checkStorable(answer, "answer");
      return { ...question, answer: answer ?? null };
    } catch (error) {
      if (!waiting.failure) throw error;
      return stop.failure ? open : { ...question, timedOut: true };
    } finally {
      waiting.release();
    }
  }

  /** Where streamed text goes, if anyone listens. */
  tokens(
    type: "token" | "reasoning" = "token",
    callIndex?: number,
  ): { write(text: string): void; end(): void } | undefined {
    const { emit, scanner, options } = this.#scope.host;
    if (!emit || options.stream === false) return undefined;
    const write = (text: string): void =>
      emit({ type, ...this.#origin, ...callIndex !== undefined && { callIndex }, text });
    return scanner.stream(write);
  }

  /** What the step has done. Of the journal's records that it did not get as far as, it keeps those that it may yet need. */
  work(status: StepStatus): Pick<Step, RecordKind | "usage" | "discarded"> {
    const { unused, discarded: before } = this.journal;
    const ahead: RecordLists = status === "paused" || status === "stopped"
      ? unused
      : status === "failed"
      ? { ...unused, ...soundCalls(unused) as RecordLists }
      : emptyLists();
    const dropped = <Kind extends RecordKind>(kind: Kind): Records[Kind][] =>
      ahead[kind] === unused[kind] ? [] : unused[kind].filter((it) => !ahead[kind].includes(it));
    const discarded = discardedOf({
      modelCalls: dropped("modelCalls"),
      nested: dropped("nested"),
      runs: dropped("runs"),
      ...before && { discarded: before },
    });
    const all = <Kind extends RecordKind>(kind: Kind): Records[Kind][] =>
      [...this.records[kind], ...ahead[kind]].filter((item) => item !== undefined);
    const [modelCalls, nested, runs] = [all("modelCalls"), all("nested"), all("runs")];
    // A step that has paused for other questions has withdrawn those that it did not ask again.
    const isWithdrawn = (it: QuestionRecord) => this.isPaused && isOpen(it) && !this.records.questions.includes(it);
    const questions = all("questions").filter((it) => !isWithdrawn(it));
    return {
      usage: usageOf({ modelCalls, nested, runs, ...discarded && { discarded } }),
      ...discarded && { discarded },
      modelCalls,
      toolCalls: all("toolCalls"),
      ...questions.length > 0 && { questions },
      ...nested.length > 0 && { nested },
      ...runs.length > 0 && { runs },
    };
  }

  /** Times a call and catches its failure. If the run itself is stopped, this throws and nothing is recorded. */
  async #try<T>({ signal }: ToolCallOptions, call: (signal: AbortSignal) => Promise<T>): Promise<Tried<T>> {
    const start = performance.now();
    const stop = new Stop({ parent: this.#scope.stop, signal });
    try {
      return { value: frozen(await stop.race(call(stop.signal))), summary: { durationMs: since(start) } };
    } catch (thrown) {
      this.#scope.stop.signal.throwIfAborted();
      this.#scope.host.causes.note(this.#origin.path, thrown);
      return { thrown, summary: { error: messageOf(thrown), durationMs: since(start) } };
    } finally {
      stop.release();
    }
  }

  /** In a replay, the recorded call. A difference stops the whole run, so that no retry or error edge can hide it. */
  #replayed<Kind extends "modelCalls" | "toolCalls" | "questions">(
    kind: Kind,
    work: Partial<Records[Kind]>,
  ): Records[Kind] | undefined {
    const { replay, stop, scanner } = this.#scope.host;
    const journal = replay?.journalOf(this.#origin.path);
    const record = journal?.take(kind, work) ?? journal?.take(kind, work, isBlottedCopy);
    // The recording of a paused run has no answer to its last question, so that one is asked.
    if (!journal || record || (kind === "questions" && journal.unused.questions.length === 0)) return record;
    stop.stop({ code: "replay", node: this.#origin.node, message: journal.mismatch(kind, work, scanner.hide) });
    throw stop.signal.reason;
  }
}

interface Tried<T> {
  readonly value?: T;
  readonly thrown?: unknown;
  readonly summary: { readonly error?: string; readonly durationMs: number };
}
