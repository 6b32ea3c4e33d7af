/** Makes one step's calls, and keeps their records. What the journal or a replay has already is not done again. */
import { isTimeout, timeoutError } from "../base/async.ts";
import { deepClone, frozen } from "../base/frozen.ts";
import { ExplainedError, messageOf, suggest } from "../base/issues.ts";
import type { ModelReply, ModelRequest, ToolCall } from "../graph/calls.ts";
import type { ModelCallOptions, ToolCallOptions } from "../graph/context.ts";
import type { ModelCallRecord, Question, QuestionRecord, Run, Step, ToolCallRecord } from "../graph/step.ts";
import { invokeTool } from "../model/tools.ts";
import { sendToModel } from "../model/transport.ts";
import type { Tool } from "../settings/tool.ts";
import { totalUsage } from "./history.ts";
import type { Scope } from "./host.ts";
import { Journal } from "./journal.ts";
import type { Origin } from "./options.ts";
import { mismatch } from "./replay.ts";
import { Stop } from "./stop.ts";

/** The part of a step that says what it called. */
export type Work = Pick<Step, "usage" | "modelCalls" | "toolCalls" | "questions" | "nested" | "runs">;

/** Records are kept in the order in which their work began. A gap is work that was cut short. */
type Slots<T> = (T | undefined)[];

export class Recorder {
  readonly journal: Journal;
  readonly origin: Origin;
  readonly nested: Slots<Step> = [];
  readonly runs: Slots<Run> = [];
  /** Whether a question, here or in something nested, waits for its answer. */
  paused = false;
  #cutShort = false;
  readonly #scope: Scope;
  readonly #modelCalls: Slots<ModelCallRecord> = [];
  readonly #toolCalls: Slots<ToolCallRecord> = [];
  readonly #questions: Slots<QuestionRecord> = [];
  readonly #underWay = new Set<Promise<unknown>>();

  constructor(scope: Scope, origin: Origin, earlier: Step | undefined) {
    this.#scope = scope;
    this.origin = origin;
    this.journal = new Journal(earlier);
  }

  /** Starts a piece of work, unless the step is over: code that catches a pause must not go on to act. */
  async track<T>(start: () => Promise<T>): Promise<T> {
    const { stop } = this.#scope;
    const work = stop.failure ? Promise.reject(stop.signal.reason) : this.paused ? this.pause() : start();
    this.#underWay.add(work);
    try {
      return await work;
    } catch (error) {
      this.#cutShort ||= stop.failure !== undefined;
      throw error;
    } finally {
      this.#underWay.delete(work);
    }
  }

  /** Throws if the node caught a pause or a stop and went on, since what it returns then is not its finished work. */
  checkWhole(): void {
    if (this.#cutShort) this.#scope.stop.signal.throwIfAborted();
    if (this.paused) this.pause();
  }

  pause(): never {
    this.paused = true;
    throw new Error("The run is pausing for an answer");
  }

  /** Waits for the work that is still under way, so that none of it is lost. */
  async settle(): Promise<void> {
    await Promise.allSettled(this.#underWay);
  }

  async callModel(given: ModelRequest, options: ModelCallOptions & { lightweight: boolean }): Promise<ModelReply> {
    const { host } = this.#scope;
    const request = frozen(given);
    const slot = this.#modelCalls.push(undefined) - 1;
    let record = this.journal.modelCall(request);
    let thrown: unknown;
    if (!record) {
      const tokens = this.tokens();
      const recording = host.replay?.of(this.origin.path);
      if (recording) {
        record = recording.modelCall(request) ??
          this.#differs("model request", recording.modelCalls[0]?.request, request);
        if (record.reply?.text) tokens?.write(record.reply.text);
      } else {
        const { value, ...rest } = await this.#attempt(options.signal, (signal) => {
          const graphModel = this.#scope.plan.graph.settings.model;
          return sendToModel(request, host.options, { ...options, graphModel, signal, onToken: tokens?.write })
            .catch((error) => Promise.reject(thrown = error));
        });
        record = { request, ...value && { reply: frozen(value) }, ...rest };
      }
      tokens?.end();
    }
    this.#modelCalls[slot] = record;
    if (!record.reply) throw thrown instanceof ExplainedError ? thrown : new Error(record.error);
    return record.reply;
  }

  async callTool(given: Tool | undefined, asked: ToolCall, options: ToolCallOptions = {}): Promise<unknown> {
    const { host } = this.#scope;
    const call = frozen(asked);
    const slot = this.#toolCalls.push(undefined) - 1;
    let record = this.journal.toolCall(call);
    let thrown: unknown;
    if (!record) {
      host.emit?.({ type: "tool_call", ...this.origin, call });
      const recording = host.replay?.of(this.origin.path);
      if (recording) {
        const [next] = recording.toolCalls;
        record = recording.toolCall(call) ??
          this.#differs("tool call", next && { name: next.name, args: next.args }, {
            name: call.name,
            args: call.args,
          });
      } else {
        const { value, ...rest } = await this.#attempt(options.signal, (signal) => {
          const tool = given ?? host.tools.get(call.name);
          if (!tool) throw new Error(`The run has no tool named ${call.name}${suggest(call.name, host.tools)}`);
          return invokeTool(tool, deepClone(call), { signal, validate: options.validate })
            .catch((error) => Promise.reject(thrown = error));
        });
        record = { ...call, ...value !== undefined && { result: frozen(value) }, ...rest };
        if (record.error !== undefined && isTimeout(options.signal?.reason)) record = { ...record, timedOut: true };
      }
      host.emit?.({ type: "tool_result", ...this.origin, call: record });
    }
    this.#toolCalls[slot] = record;
    if (record.timedOut) throw timeoutError(record.error!);
    if (record.error !== undefined) throw thrown ?? new Error(record.error);
    return record.result;
  }

  async ask({ prompt, payload, timeout }: Question): Promise<unknown> {
    const { host, stop } = this.#scope;
    const question = frozen({ prompt, ...payload !== undefined && { payload }, ...timeout != null && { timeout } });
    const slot = this.#questions.push(undefined) - 1;
    const recording = host.replay?.of(this.origin.path);
    let record = this.journal.question(question) ?? recording?.question(question);
    const [other] = recording?.questions ?? [];
    if (!record && other) this.#differs("question", { prompt: other.prompt, payload: other.payload }, question);
    const { onQuestion } = host.options;
    if (!record && onQuestion) {
      const waiting = new Stop({ parent: stop, timeout });
      try {
        const shown = { ...deepClone(question, host.redactor?.hide), ...this.origin };
        const answer = await waiting.race(Promise.resolve(onQuestion(shown, { signal: waiting.signal })));
        record = { ...question, answer: frozen(answer) ?? null };
      } catch (error) {
        if (!waiting.failure) throw error;
        if (!stop.failure) record = { ...question, timedOut: true };
      } finally {
        waiting.release();
      }
    }
    this.#questions[slot] = record ?? question;
    if (record) return record.answer;
    stop.signal.throwIfAborted();
    // Questions that are asked together are all put before the step pauses.
    await Promise.resolve();
    this.pause();
  }

  /** Where streamed text goes, if anyone listens. */
  tokens(): { write(text: string): void; end(): void } | undefined {
    const { emit, redactor, options } = this.#scope.host;
    if (!emit || options.stream === false) return undefined;
    const write = (text: string): void => emit({ type: "token", ...this.origin, text });
    return redactor?.stream(write) ?? { write, end() {} };
  }

  /** What the step has done. An unfinished one also keeps the earlier work that it did not get as far as. */
  work(unfinished: boolean): Work {
    const all = <T>(slots: Slots<T>, unused: readonly T[]): T[] =>
      [...slots, ...unfinished ? unused : []].filter((record) => record !== undefined);
    const modelCalls = all(this.#modelCalls, this.journal.modelCalls);
    const questions = all(this.#questions, this.journal.questions);
    const nested = all(this.nested, this.journal.nested);
    const runs = all(this.runs, this.journal.runs);
    return {
      usage: totalUsage([...modelCalls.map(({ reply }) => reply), ...nested, ...runs]),
      modelCalls,
      toolCalls: all(this.#toolCalls, this.journal.toolCalls),
      ...questions.length > 0 && { questions },
      ...nested.length > 0 && { nested },
      ...runs.length > 0 && { runs },
    };
  }

  /** Times a call and catches its failure. A call that the run's own stop cut short throws, and leaves no record. */
  async #attempt<T>(
    signal: AbortSignal | undefined,
    call: (signal: AbortSignal) => Promise<T>,
  ): Promise<{ value?: T; error?: string; durationMs: number }> {
    const start = performance.now();
    const stop = new Stop({ parent: this.#scope.stop, signal });
    try {
      return { value: await stop.race(call(stop.signal)), durationMs: since(start) };
    } catch (error) {
      this.#scope.stop.signal.throwIfAborted();
      return { error: messageOf(error), durationMs: since(start) };
    } finally {
      stop.release();
    }
  }

  /** Stops the whole run, so that no retry or error edge can hide the difference. */
  #differs(what: string, recorded: unknown, sent: unknown): never {
    const { stop, redactor } = this.#scope.host;
    const message = mismatch(what, recorded, sent, redactor?.hide ?? String);
    stop.stop({ code: "replay", node: this.origin.node, message });
    throw stop.signal.reason;
  }
}

/** Milliseconds since a reading of `performance.now()`, to the microsecond. */
export function since(start: number): number {
  return Math.round((performance.now() - start) * 1000) / 1000;
}
