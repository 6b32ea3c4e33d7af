/** One call of `runGraph` or `resumeGraph` on a store. */
import { setTimeout as sleep } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";
import { frozen } from "../base/frozen.ts";
import { type GraphSerializationError, issueOf, mapIssues, refusal } from "../base/issues.ts";
import { isBlottedCopy, scannerOf } from "../base/secrets/scanner.ts";
import type { State } from "../base/types.ts";
import { digestOf } from "../runner/frame.ts";
import type { ExecutionOptions, ResumeOptions, RunOptions, RunResult } from "../runner/options.ts";
import { prepareResume, type Program, runOf, unredact } from "../runner/program.ts";
import { openQuestions, withQuestionIds } from "../runner/questions.ts";
import { continuing, type PreparedRun, prepareRun, type Start, startOf } from "../runner/run.ts";
import { answerOptions, newReplies, type Replies, repliesOf } from "./answers.ts";
import type { RunRow } from "./backend.ts";
import { Referrer } from "./carried.ts";
import { hasLedOn } from "./entries.ts";
import { type Held, noSuchRun, type Opened, resultOfStored, type Runs } from "./runs.ts";
import { carriedFields, NEW_THREAD, picked, type Thread } from "./threads.ts";
import type { Version } from "./versions.ts";
import { RunWriter } from "./writer.ts";

/** How long to wait before looking at a run that another process holds. */
const [FIRST_WAIT_MS, LONGEST_WAIT_MS] = [2, 250];

/** An attempt gives no result if another process holds the run, or got to it first. It is then made again. */
type Attempt = Promise<RunResult | undefined>;

/** How a stored run is to go on. */
interface Continuation {
  /** Set if the caller asks for more than the run's result: failed steps are then tried again. */
  readonly resumes?: boolean;
  readonly replies?: Replies;
  /** The caller's copy of the run. */
  readonly given?: RunResult | undefined;
}

/** What a leg is to write as it begins. */
interface Beginning {
  readonly version: Version;
  readonly thread: Thread;
  readonly isWhole: boolean;
  readonly replies?: Replies;
  readonly settled?: readonly number[];
}

export class Call {
  readonly #runs: Runs;
  readonly #program: Program;
  readonly #options: ExecutionOptions;
  readonly #startedAt = Date.now();

  constructor(runs: Runs, program: Program, options: ExecutionOptions) {
    this.#runs = runs;
    this.#program = program;
    this.#options = options;
  }

  /** `turn` resolves when this process's earlier calls on the same thread are over. */
  async run(turn?: Promise<unknown>): Promise<RunResult> {
    const start = startOf(this.#program, this.#options as RunOptions);
    let isDue = !turn;
    turn?.then(() => isDue = true);
    while (!isDue) await Promise.race([turn, this.#wait(LONGEST_WAIT_MS)]);
    return await this.#repeat(async () => {
      const row = start.id === undefined ? undefined : await this.#runs.find(start.id);
      if (!row) return await this.#begin(start);
      return await this.#open(row, (opened) => (this.#checkSameWork(opened, start), this.#goOn(opened, {})));
    });
  }

  async resume(target: RunResult<unknown> | string): Promise<RunResult> {
    const [program, options] = [this.#program, this.#options as ResumeOptions];
    const given = typeof target === "string" ? undefined : withQuestionIds(runOf(program, target, "resume"));
    // Every copy of a result that has no id must come to the same one.
    const id = given ? given.id ?? digestOf([given.graph, given.startedAt, given.inputs]) : target as string;
    let replies: Replies | undefined;
    return await this.#repeat(async () => {
      const row = await this.#runs.find(id);
      if (!row && !given) throw noSuchRun(id);
      if (!row) {
        return await this.#adopt({ ...target as RunResult, id }, repliesOf(options, openQuestions(given!), undefined));
      }
      return await this.#open(row, (opened) => {
        const { run, lastAnswer, replies: known } = opened;
        if (given && given.startedAt !== run.startedAt) {
          const problem = `The store has another run under this result's id, ${id}`;
          throw refusal("conflict", ["id"], [problem, "Resume the result without this store"]);
        }
        const open = given ? openQuestions(given) : lastAnswer?.isPending ? [] : openQuestions(withQuestionIds(run));
        replies ??= repliesOf(options, open, given ? undefined : lastAnswer?.id);
        const unheard = newReplies(replies, known, (reply) => unredact(program, reply, run.redacted));
        const resumes = replies.length === 0 || unheard.length > 0;
        return this.#goOn(opened, { resumes, replies: unheard, given: given && target as RunResult });
      });
    });
  }

  async #repeat(attempt: () => Attempt): Promise<RunResult> {
    for (let wait = FIRST_WAIT_MS;; wait = Math.min(wait * 1.5, LONGEST_WAIT_MS)) {
      const result = await attempt();
      if (result) return result;
      await this.#wait(wait);
    }
  }

  async #wait(milliseconds: number): Promise<void> {
    const { signal, timeout = Infinity } = this.#options;
    if (signal?.aborted || Date.now() - this.#startedAt > timeout * 1000) {
      const problem = "The call was stopped while it waited for another that holds the run or its thread";
      throw refusal("conflict", ["id"], [problem, "Make it again later"]);
    }
    await sleep(milliseconds);
  }

  async #open(row: RunRow, use: (opened: Opened) => Attempt): Attempt {
    let hasBegun = false;
    const result = await this.#runs.open(row, (opened) => (hasBegun = true, use(opened)));
    // Its process died before any work.
    if (!hasBegun && row.status === "interrupted") await this.#runs.backend.remove({ key: row.key });
    return result;
  }

  async #begin(start: Start): Attempt {
    const [runs, program, name] = [this.#runs, this.#program, start.thread];
    const thread = name === undefined ? NEW_THREAD : await runs.threads.read(name);
    const remembered = name === undefined ? undefined : picked(this.#revealed(thread), carriedFields(program.source));
    const prepared = await prepareRun(program, this.#options, { ...start, remembered });
    const version = await runs.versions.of(program);
    const held = await runs.create(prepared.snapshot(), version, thread.turns);
    if (!held) return await this.#clearThread(name, start.id);
    return await runs.holding(held, async () => {
      if (name !== undefined && await runs.threads.hasMovedOn(name, thread.turns)) return undefined;
      return await this.#execute(held, prepared, { version, thread, isWhole: true });
    });
  }

  /** Takes in a result that the store lacks. Its thread, if it had one, is another store's. */
  async #adopt({ thread: _, ...result }: RunResult, replies: Replies): Attempt {
    const [runs, program] = [this.#runs, this.#program];
    const earlier = prepareResume(program, result, { ...this.#options, ...answerOptions(replies) });
    const prepared = await prepareRun(program, this.#options, continuing(earlier));
    const version = await runs.versions.of(program);
    const held = await runs.create(prepared.snapshot(), version, 0);
    const beginning = { version, thread: NEW_THREAD, isWhole: true, replies };
    return held && await runs.holding(held, () => this.#execute(held, prepared, beginning));
  }

  async #goOn(opened: Opened, { resumes, replies = [], given }: Continuation): Attempt {
    const [runs, program] = [this.#runs, this.#program];
    const { row, run, hasEnded, thread, settled } = opened;
    if (row.status === "running") return undefined;
    if (hasEnded && row.status === "interrupted") {
      // Its process died between its last entry and letting go.
      const held = await runs.claim(opened, opened.version);
      return held && await runs.holding(held, () => Promise.resolve(undefined));
    }
    if (run.status === "done" && replies[0]) {
      throw refusal("invalid_value", ["answers", replies[0][0]], "The run is done, so no question is open");
    }
    if (run.status === "done" || (hasEnded && !resumes && run.error?.code !== "aborted")) return resultOfStored(opened);

    await this.#checkIsLastTurn(row);
    const lead = given && hasEnded ? leadOf(given, opened) : -1;
    // The caller's state is passed on so that an edit to it is refused, and not lost.
    const from = lead > 0
      ? { ...given!, ...namesOf(row) }
      : { ...resumable(opened), ...lead === 0 && { state: given!.state } };
    const earlier = prepareResume(program, from, { ...this.#options, ...answerOptions(replies) });
    const prepared = await prepareRun(program, this.#options, { ...continuing(earlier), trustsSteps: !hasEnded });
    const isUpgraded = earlier.upgrades?.length !== run.upgrades?.length;
    const version = await runs.versions.of(program, isUpgraded ? undefined : opened.version);
    const held = await runs.claim(opened, version);
    if (!held) return await this.#clearThread(row.thread, row.id);
    const isWhole = lead > 0 || version.digest !== opened.version.digest;
    return await runs.holding(held, async () => {
      await this.#checkIsLastTurn(row);
      return await this.#execute(held, prepared, { version, thread, isWhole, replies, settled });
    });
  }

  async #execute({ key, log, lease }: Held, prepared: PreparedRun, beginning: Beginning): Promise<RunResult> {
    const { version, thread, isWhole, replies, settled = [] } = beginning;
    const [{ notSecret, versions }, { secrets, source }] = [this.#runs, this.#program];
    const run = prepared.snapshot();
    const turn = run.thread === undefined
      ? undefined
      : { referrer: new Referrer(this.#revealed(thread), key), carries: carriedFields(source) };
    const scanner = scannerOf(secrets);
    const writer = new RunWriter({ lease, log, version: version.digest, scanner, notSecret, settled, thread: turn });
    await versions.keep(version);
    await writer.begin(run, isWhole, replies);
    return await prepared.execute(writer);
  }

  #revealed({ value, names }: Thread): State {
    return frozen(unredact(this.#program, value, names));
  }

  /** Deals with another turn of the thread that has not ended, if there is one. */
  async #clearThread(thread: string | undefined, ownId: string | undefined): Promise<undefined> {
    if (thread === undefined) return;
    const [row] = await this.#runs.backend.find({ thread, statuses: ["paused", "interrupted"] });
    if (!row || row.id === ownId) return;
    const problem = `The thread's last turn, the run ${row.id}, `;
    if (row.status === "paused") {
      throw refusal("conflict", ["thread"], [`${problem}waits for an answer`, "Answer it or delete it first"]);
    }
    // What it has done belongs in the conversation, so it is finished first. Its events are not this caller's.
    const other = new Call(this.#runs, this.#program, { ...this.#options, onEvent: undefined, onQuestion: undefined });
    await other.#open(row, (opened) => other.#goOn(opened, {})).catch((error) => {
      const issue = issueOf("conflict", ["thread"], [`${problem}was interrupted`, "Resume it or delete it first"]);
      throw mapIssues(error, (issues) => [issue, ...issues]);
    });
  }

  async #checkIsLastTurn({ thread, turn }: RunRow): Promise<void> {
    if (thread === undefined || !await this.#runs.threads.hasMovedOn(thread, turn)) return;
    throw refusal("conflict", ["thread"], ["The thread has gone on without this run", "Start a new turn"]);
  }

  /** Throws unless the stored run is the one that this call asks for. */
  #checkSameWork(opened: Opened, { inputs, thread }: Start): void {
    const { row, run } = opened;
    const taken = (what: string): GraphSerializationError =>
      refusal("conflict", ["id"], [`The id ${row.id} is taken by a run with ${what}`, "Use another id"]);
    if (thread !== row.thread) throw taken("another thread");
    const [was, now] = [unredact(this.#program, run.inputs, run.redacted), frozen(inputs)];
    if (!isDeepStrictEqual(was, now) && !isBlottedCopy(was, now)) throw taken("other inputs");
    try {
      const { outline } = opened.version;
      prepareResume(this.#program, { ...run, status: "paused", outline, steps: [], unfinished: [], questions: [] }, {});
    } catch (error) {
      throw mapIssues(error, (issues) => [...taken("another graph").issues, ...issues]);
    }
  }
}

function namesOf({ id, thread }: RunRow): Pick<RunResult, "id" | "thread"> {
  return { id, ...thread !== undefined && { thread } };
}

/** A run that was killed has not failed, so its code may not change as that of a failed run may. */
function resumable({ run, hasEnded, version: { outline } }: Opened): RunResult {
  return { ...run, ...!hasEnded && { status: "paused" }, questions: [], outline };
}

/** Above 0 if a result has gone on elsewhere from where the store has its run, and below 0 if the store is ahead. */
function leadOf(given: RunResult, { run }: Opened): number {
  const count = ({ steps, questionIds = [] }: typeof run): number => steps.filter(hasLedOn).length + questionIds.length;
  return count(given) - count(run);
}
