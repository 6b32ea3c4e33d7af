/** The client: submits runs to a Restate server, follows them and answers them. */
import { createHash } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { deepClone } from "../base/frozen.ts";
import { GraphSerializationError, type Issue, issueOf, mapIssues, refusal } from "../base/issues.ts";
import { LIMIT_NAMES } from "../runner/limits.ts";
import type { ResumeOptions, RunOptions, RunResult } from "../runner/options.ts";
import { RunEvents } from "./events.ts";
import type { Answer, AnswerSubmission, LegResult, Submission } from "./protocol.ts";
import { decode, decodeMessage, encode, encodeMessage, NO_MORE_PAGES, NO_PAGE_YET, PAUSES, RUNS } from "./protocol.ts";
import { readSavedGraph } from "./saved_graph.ts";
import { EngineError, Server } from "./server.ts";
import type { CheckedGraph, EngineOptions, FollowOptions, SubmitOptions } from "./types.ts";

const PATIENCE_SECONDS = 120;
const STOP_SECONDS = 10;
const RETRY_MS = 250;
/** A request that lasted this long had reached the server, so its failure starts a new outage. */
const CONNECTED_MS = 15_000;

/**
 * Runs saved graphs on the workers of a Restate server. It needs none of the graph's code, and no key.
 *
 * ```ts
 * import { RestateEngine } from "@graphkeep/graphkeep/restate";
 *
 * async function release(version: string) {
 *   const engine = new RestateEngine("http://localhost:8080");
 *   const paused = await engine.run(new URL("release.yaml", import.meta.url), { inputs: { version } });
 *   return await engine.answer(paused.pauseId!, { answer: "yes" });
 * }
 * ```
 *
 * A `graph` is a saved graph's text, in any format, or the URL of its file. Every call throws a
 * `GraphSerializationError` for what a worker refuses, and an `EngineError` if the server fails it.
 */
export class RestateEngine {
  readonly #server: Server;
  readonly #patienceMs: number;
  #isReached = false;

  /** `url` is the server's ingress port, as `http://localhost:8080`. */
  constructor(url: string | URL, options: EngineOptions = {}) {
    this.#server = new Server(url, { fetch: options.fetch });
    this.#patienceMs = (options.patience ?? PATIENCE_SECONDS) * 1000;
  }

  /** Runs a graph until it is done, fails or pauses, as `runGraph` does. */
  run(graph: string | URL, options: SubmitOptions & Pick<RunOptions, "inputs"> = {}): Promise<RunResult> {
    const fields = { inputs: options.inputs, ...requestFields(options) };
    return withText(graph, (graph) => this.#submit(chosenId(options), { graph, ...fields }, options));
  }

  /** Continues a paused or failed run, as `resumeGraph` does. It may have begun here or in any process. */
  resume(
    graph: string | URL,
    result: RunResult<unknown>,
    options: SubmitOptions & Pick<ResumeOptions, "answer" | "answers" | "timedOut" | "upgrade"> = {},
  ): Promise<RunResult> {
    return withText(graph, async (graph) => {
      if (!Array.isArray(result?.steps)) throw refusal("invalid_value", [], "Expected the result of a run to resume");
      const { pauseId, ...earlier } = result as RunResult;
      const answering = { graph, answer: answerOf(options), ...requestFields(options) };
      // With no answer it would only pause again, under a new id, and this id could then no longer be answered.
      if (pauseId !== undefined && isEmpty(answering.answer) && !options.upgrade) return result as RunResult;
      // If the server no longer has the pause, the result is submitted in its place.
      const isWaiting = pauseId !== undefined && await found(this.#answer(pauseId, answering));
      if (isWaiting) return await this.attach(pauseId, options);
      return await this.#submit(pauseId ?? chosenId(options), { ...answering, earlier }, options);
    });
  }

  /**
   * Answers a paused run by its `pauseId` alone, and waits for its next result. The first answer counts: a repeat
   * of it gives the same result, and a different one is refused.
   */
  async answer(
    pauseId: string,
    options: Omit<SubmitOptions, "id"> & Pick<ResumeOptions, "answer" | "answers" | "timedOut">,
  ): Promise<RunResult> {
    const answer = answerOf(options);
    if (isEmpty(answer)) throw refusal("missing_value", ["answer"], "Give an answer, answers or timedOut");
    await this.#answer(pauseId, { answer, ...requestFields(options) });
    return await this.attach(pauseId, options);
  }

  /** Waits for a run that was started with this `id`, or that went on from the pause with this id. */
  attach(id: string, options: FollowOptions = {}): Promise<RunResult> {
    return this.#await(id, options, async (done) => decodeMessage<LegResult>(await this.#attach(id, done)));
  }

  /** Stops the run with this `id`, which then ends as `failed`. Given a `pauseId`, it discards the waiting run. */
  async stop(id: string): Promise<void> {
    if (id.includes(".")) await this.#request(`${PAUSES}/${keyOf(id)}/discard`, "null");
    const target = JSON.stringify({ target: "workflow", workflowName: RUNS, workflowKey: id });
    const { invocationId } = JSON.parse(await this.#request("restate/lookup", target));
    await this.#request(`${RUNS}/${keyOf(id)}/stop`, JSON.stringify(invocationId));
  }

  /** Has a worker load the graph, which throws what a run would be refused for. It runs no node. */
  async check(graph: string | URL): Promise<CheckedGraph> {
    const ask = (graph: string) => this.#request(`${RUNS}/any/check`, encodeMessage({ graph, ...requestFields({}) }));
    return decode(await withText(graph, ask));
  }

  async #answer(pauseId: string, answering: AnswerSubmission): Promise<void> {
    await this.#request(`${PAUSES}/${keyOf(pauseId)}/answer`, encodeMessage(answering));
  }

  /** A workflow's key starts it only once, which makes a retry safe. */
  #submit(chosen: string | undefined, submission: Submission, options: FollowOptions): Promise<RunResult> {
    const id = chosen ?? crypto.randomUUID();
    const digest = chosen && digestOf(submission);
    const body = encodeMessage({ ...submission, ...digest && { digest } });
    const awaitEarlierRun = (done: AbortSignal): Promise<string> =>
      this.#attach(id, done).catch((error) => {
        const isRefusal = chosen && error instanceof GraphSerializationError;
        throw isRefusal ? new GraphSerializationError([...error.issues, idTaken(id, "was refused")]) : error;
      });
    return this.#await(id, options, async (done) => {
      const reply = await this.#request(`${RUNS}/${keyOf(id)}/run`, body, done)
        .catch((error) => hasStatus(error, 409) ? awaitEarlierRun(done) : Promise.reject(error));
      const ending = decodeMessage<LegResult>(reply);
      if (ending.digest === digest) return ending;
      throw new GraphSerializationError([idTaken(id, "had another graph, input or answer")]);
    });
  }

  #attach(id: string, done: AbortSignal): Promise<string> {
    return this.#request(`restate/workflow/${RUNS}/${keyOf(id)}/attach`, undefined, done).catch((error) => {
      if (!hasStatus(error, 404)) throw error;
      throw new EngineError(`The server has no run with the id ${id}, or keeps it no longer`, { status: 404 });
    });
  }

  async #await(
    id: string,
    { signal, onEvent }: FollowOptions,
    wait: (done: AbortSignal) => Promise<LegResult>,
  ): Promise<RunResult> {
    const done = new AbortController();
    const waiting = wait(done.signal);
    // Left unhandled, the rejection of an async listener would end the process.
    let onThrow: (error: unknown) => void;
    const outcomes = [waiting, new Promise<never>((_, reject) => onThrow = reject)];
    const events = onEvent && new RunEvents(id, (event) => void Promise.resolve(onEvent(event)).catch(onThrow));
    if (events) outcomes.push(this.#follow(id, events, done.signal).then(() => waiting));
    if (signal) outcomes.push(this.#stopOn(signal, id, done.signal));
    try {
      const ending = await Promise.race(outcomes);
      const result = { ...ending.result, state: deepClone(ending.result.state) };
      events?.finish(result, ending.restored);
      return result;
    } finally {
      done.abort();
    }
  }

  /** Throws if the run does not end soon after the signal, as when no worker is up. */
  async #stopOn(signal: AbortSignal, id: string, done: AbortSignal): Promise<never> {
    if (!signal.aborted) await new Promise((stop) => signal.addEventListener("abort", stop, { signal: done }));
    // A cancellation that overtakes the submission finds nothing to cancel, so it is repeated.
    for (let seconds = 0; seconds < STOP_SECONDS; seconds++) {
      this.stop(id).catch(() => {});
      await sleep(1000, undefined, { signal: done });
    }
    const problem = `The run ${id} has not stopped in ${STOP_SECONDS} s`;
    throw new EngineError(`${problem}. Check that the server and a worker are up`);
  }

  /** Only `onEvent` can make it throw: if the pages fail, the result still has every step. */
  async #follow(id: string, events: RunEvents, done: AbortSignal): Promise<void> {
    for (let index = 0;;) {
      const page = await this.#request(`${RUNS}/${keyOf(id)}/page`, String(index), done).catch(() => NO_MORE_PAGES);
      if (page === NO_MORE_PAGES || done.aborted) return;
      if (page === NO_PAGE_YET) continue;
      events.show(JSON.parse(page));
      index++;
    }
  }

  /** Fails at once if the server has never answered. Otherwise it retries, as the server may be restarting. */
  async #request(path: string, body?: string, signal?: AbortSignal): Promise<string> {
    this.#isReached ||= await found(this.#server.text("restate/health"));
    if (!this.#isReached) {
      throw new EngineError(`${this.#server.url} is not Restate's ingress. Give that port, which is 8080 by default`);
    }
    for (let lostAt: number | undefined;;) {
      const sentAt = Date.now();
      try {
        return await this.#server.text(path, body, signal);
      } catch (error) {
        if (!(error instanceof EngineError)) throw error;
        if (!error.isPassing) throw explained(error);
        if (lostAt === undefined || Date.now() - sentAt > CONNECTED_MS) lostAt = Date.now();
        if (Date.now() - lostAt >= this.#patienceMs) throw error;
        await sleep(RETRY_MS, undefined, signal && { signal });
      }
    }
  }
}

async function withText<T>(graph: string | URL, use: (text: string) => Promise<T>): Promise<T> {
  if (typeof graph === "string") return await use(graph);
  if (!(graph instanceof URL)) {
    const problem = "Expected a saved graph's text or its file's URL";
    throw refusal("invalid_value", [], [problem, "Save it with stringifyGraph"]);
  }
  const { text, place } = await readSavedGraph(graph);
  return await use(text).catch((error) => Promise.reject(mapIssues(error, place)));
}

function chosenId({ id }: SubmitOptions): string | undefined {
  if (id === undefined || /^[\w-]{1,128}$/.test(id)) return id;
  throw refusal("invalid_value", ["id"], "A run's id takes up to 128 letters, digits, - and _");
}

/** Limits and the order of the inputs are left out, so that a repeat need not match in those. */
function digestOf({ graph, inputs, earlier, answer }: Submission): string {
  const fields = Object.entries(inputs ?? {}).sort(([a], [b]) => a < b ? -1 : 1);
  const work = encode({ graph, inputs: Object.fromEntries(fields), earlier, answer });
  return createHash("sha256").update(work).digest("base64url");
}

function idTaken(id: string, how: string): Issue {
  const problem = `The id ${id} belongs to an earlier run, which ${how}`;
  return issueOf("invalid_value", ["id"], [problem, "Nothing new has started: give another id"]);
}

function keyOf(id: string): string {
  if (/^[\w-][\w.-]*$/.test(id)) return id;
  throw refusal("invalid_value", ["id"], "This is not the id of a run or of a pause");
}

function requestFields(options: SubmitOptions): Pick<Submission, "limits" | "follow" | "sentAt"> {
  const limits = withoutUndefined(Object.fromEntries(LIMIT_NAMES.map((name) => [name, options[name]])));
  return { limits, follow: options.onEvent !== undefined, sentAt: Date.now() };
}

function answerOf({ answer, answers, timedOut, upgrade }: Answer): Answer {
  return withoutUndefined({ answer, answers, timedOut, upgrade });
}

function isEmpty({ answer, answers = {}, timedOut }: Answer): boolean {
  return answer === undefined && !timedOut && Object.keys(answers).length === 0;
}

function withoutUndefined<T extends object>(options: T): T {
  return Object.fromEntries(Object.entries(options).filter(([, value]) => value !== undefined)) as T;
}

function hasStatus(error: unknown, status: number): error is EngineError {
  return error instanceof EngineError && error.status === status;
}

/** Gives false where the server answers 404. */
function found(request: Promise<unknown>): Promise<boolean> {
  return request.then(() => true, (error) => hasStatus(error, 404) ? false : Promise.reject(error));
}

function explained(error: EngineError): EngineError {
  if (error.status !== 404 || !/^service '/.test(error.message)) return error;
  return new EngineError("No worker has registered with the server. Start one with graphkeep worker", { cause: error });
}
