/** The durable loop: executes the scheduler's tasks as entries of a Restate workflow's journal. */
import type { RestatePromise, TerminalError, WorkflowContext } from "@restatedev/restate-sdk/fetch";
import { Buffer } from "node:buffer";
import type { Failure } from "../graph/step.ts";
import type { RunResult } from "../runner/options.ts";
import type { Branches } from "./branches.ts";
import { AS_TEXT, Attempt, CANCELLED, IDLE_MS } from "./journaling.ts";
import { type LegTask, openLeg } from "./leg.ts";
import type { Page, Submission, TaskRequest } from "./protocol.ts";
import {
  decode,
  decodeMessage,
  encode,
  encodeMessage,
  NO_MORE_PAGES,
  PAUSES,
  RUNS,
  SUBMISSION_PAGE,
} from "./protocol.ts";

/** Followers hear of a slow step at once, and of quick ones in batches, which costs the server far less. */
const QUICK_STEPS_PER_PAGE = 20;

const STOPPED: Failure = { code: "aborted", message: `The run was stopped: ${CANCELLED}` };

/** How a task that was sent to the pool came back. */
type Returned = { readonly id: number; readonly entry: string | undefined; readonly error: TerminalError | undefined };

/** Runs a leg, and returns its encoded `LegResult`. */
export async function driveLeg(branches: Branches, context: WorkflowContext, text: string): Promise<string> {
  const { executor } = branches;
  const submission = decodeMessage<Submission>(text);
  const { digest } = submission;
  let leg = await openLeg(executor, context.key, submission, Buffer.byteLength(text));
  const attempt = new Attempt(executor, context);
  const { converted } = leg;
  if (converted) {
    // A schema's default may be made anew each time, as an id is.
    const kept = await attempt.journaled("inputs", () => Promise.resolve(encode(converted)));
    text = encodeMessage({ ...submission, converted: decode(kept) });
    leg = await openLeg(executor, context.key, decodeMessage(text), Buffer.byteLength(text));
  }
  const remote = new Map<number, RestatePromise<Returned>>();
  const name = `${context.key} ${submission.sentAt}`;

  // Progress is published in pages, each a durable promise, for the clients that follow the leg and the workers that
  // share it. A leg that runs on one worker and has no follower publishes nothing.
  let [pages, isShared] = [0, false];
  const unpublished: string[] = [];
  // Waking means reading the whole journal again, so a leg keeps its slot a millisecond longer for each entry.
  let patience = IDLE_MS;
  function publish(index: number, page: string): void {
    // Not awaited: readers wait for the promise, so the run need not wait for a round trip.
    void context.promise<string>(String(index)).resolve(page);
    branches.replicaOf(name).add(index, page);
  }
  function publishEntries(tasks: readonly LegTask[] = []): void {
    const [starting, ids] = [tasks.map(({ node }) => node), tasks.map(({ id }) => id)];
    publish(pages++, JSON.stringify({ entries: unpublished.splice(0), starting, ids } satisfies Page));
  }

  for (let tasks: LegTask[]; (tasks = leg.take(remote.size)).length + remote.size > 0;) {
    const announce = submission.follow ? () => publishEntries(tasks) : undefined;
    let entry: string | undefined;
    let error: TerminalError | undefined;
    // A task with none beside it gains nothing from another worker, and costs only one entry here.
    if (remote.size === 0 && tasks.length === 1) {
      const { id, node } = tasks[0]!;
      if (announce && unpublished.length >= QUICK_STEPS_PER_PAGE) publishEntries();
      entry = await attempt.journaled(node, (signal) => leg.execute(id, signal), announce);
    } else {
      announce?.();
      for (const { id, node, share } of tasks) {
        if (!isShared) publish(SUBMISSION_PAGE, text);
        isShared = true;
        if (unpublished.length > 0) publishEntries();
        remote.set(id, sendTask(context, node, { leg: name, task: id, pages, share }));
      }
      const returned = await attempt.firstCall([...remote.values()], patience);
      remote.delete(returned.id);
      ({ entry, error } = returned);
    }
    if (attempt.isCancelled) leg.stop(STOPPED);
    if (entry === undefined) leg.stop({ code: "aborted", message: `A worker gave up: ${error?.message}` });
    else {
      leg.record(entry);
      unpublished.push(entry);
      patience++;
    }
  }

  // This releases the followers. The last steps reach them in the result.
  if (submission.follow) publish(pages, NO_MORE_PAGES);
  branches.forget(name);
  let result = leg.result();
  if (result.status === "paused") {
    result = { ...result, pauseId: nextId(context.key, result) };
    const parameter = encodeMessage({ ...submission, inputs: undefined, earlier: result, answer: undefined });
    const kept = context.genericCall({ service: PAUSES, key: result.pauseId!, method: "keep", parameter, ...AS_TEXT });
    // Only a cancellation makes this fail, and the client can then still resume from its own copy of the result.
    await attempt.firstCall([kept.map(() => undefined)], patience);
  }
  return encodeMessage({ result, restored: leg.restored, ...digest && { digest } });
}

function sendTask(context: WorkflowContext, name: string, request: TaskRequest): RestatePromise<Returned> {
  const parameter = JSON.stringify(request);
  return context.genericCall({ service: RUNS, key: context.key, method: "task", name, parameter, ...AS_TEXT })
    .map((entry, error) => ({ id: request.task, entry, error }));
}

/** `ID.COUNT.TIME`. The time tells a run from an older one of the same id, whose pause may still be waiting. */
function nextId(key: string, { startedAt }: RunResult): string {
  const [id, count = 0] = key.split(".");
  return `${id}.${Number(count) + 1}.${startedAt.toString(36)}`;
}
