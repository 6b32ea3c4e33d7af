/** The durable loop: executes the scheduler's tasks as entries of a Restate workflow's journal. */
import type { RestatePromise, TerminalError, WorkflowContext } from "@restatedev/restate-sdk/fetch";
import { Buffer } from "node:buffer";
import type { Failure } from "../graph/step.ts";
import { packRun } from "../results/repeats.ts";
import type { RunResult } from "../runner/options.ts";
import type { Branches } from "./branches.ts";
import { AS_TEXT, Attempt, CANCELLED } from "./journaling.ts";
import { Leg } from "./leg.ts";
import { PageWriter } from "./pages.ts";
import { type Assignment, PAUSES, RUNS, seal, type Submission, unseal } from "./protocol.ts";

/** Followers hear of a slow step at once, and of quick ones in batches, which costs the server far less. */
const QUICK_STEPS_PER_PAGE = 20;

const STOPPED: Failure = { code: "aborted", message: `The run was stopped: ${CANCELLED}` };

/** How a task that was sent to the pool came back. */
interface Returned {
  readonly id: number;
  readonly entry: string | undefined;
  readonly error: TerminalError | undefined;
}

/** Runs a leg, and gives its sealed `Ending`. */
export async function driveLeg(branches: Branches, context: WorkflowContext, text: string): Promise<string> {
  const { executor } = branches;
  const submission = unseal<Submission>(text);
  const { digest } = submission;
  const leg = await Leg.open(executor, submission, Buffer.byteLength(text));
  const attempt = new Attempt(executor, context);
  const away = new Map<number, RestatePromise<Returned>>();
  const name = `${context.key} ${submission.sentAt}`;
  const pages = new PageWriter(context, text, (index, page) => branches.copyOf(name).add(index, page));

  for (;;) {
    const tasks = leg.take(away.size);
    if (tasks.length + away.size === 0) break;
    // A task with none beside it gains nothing from another worker, and costs one entry here.
    const alone = away.size === 0 && tasks.length === 1 ? tasks[0] : undefined;
    const show = submission.follow ? () => pages.publish(tasks.map(({ node }) => node)) : undefined;

    let entry: string | undefined;
    let error: TerminalError | undefined;
    if (alone) {
      if (show && pages.unpublished >= QUICK_STEPS_PER_PAGE) pages.publish([]);
      entry = await attempt.journaled(alone.node, (signal) => leg.execute(alone.id, signal), show);
    } else {
      show?.();
      if (tasks.length > 0) pages.share();
      for (const { id, node } of tasks) {
        away.set(id, sendAway(context, node, { leg: name, task: id, pages: pages.count }));
      }
      const returned = await attempt.first([...away.values()]);
      away.delete(returned.id);
      ({ entry, error } = returned);
    }
    if (attempt.isCancelled) leg.stopped ??= STOPPED;
    if (entry === undefined) leg.stopped ??= { code: "aborted", message: `A worker gave up: ${error?.message}` };
    else {
      leg.record(entry);
      pages.add(entry);
    }
  }

  if (submission.follow) pages.close();
  branches.forget(name);
  let result = packRun(leg.result());
  if (result.status === "paused") {
    result = { ...result, pauseId: nextId(context.key, result) };
    const parameter = seal({ ...submission, inputs: undefined, earlier: result, answer: undefined });
    const kept = context.genericCall({ service: PAUSES, key: result.pauseId!, method: "keep", parameter, ...AS_TEXT });
    // Only a cancellation fails it, and the client's own copy can still be resumed.
    await attempt.first([kept.map(() => undefined)]);
  }
  return seal({ result, restored: leg.restored, ...digest && { digest } });
}

function sendAway(context: WorkflowContext, name: string, assignment: Assignment): RestatePromise<Returned> {
  const parameter = JSON.stringify(assignment);
  return context.genericCall({ service: RUNS, key: context.key, method: "task", name, parameter, ...AS_TEXT })
    .map((entry, error) => ({ id: assignment.task, entry, error }));
}

/** `ID.COUNT.TIME`. The time tells a run from an older one of the same id, whose pause may still be waiting. */
function nextId(key: string, { startedAt }: RunResult): string {
  const [id, count = 0] = key.split(".");
  return `${id}.${Number(count) + 1}.${startedAt.toString(36)}`;
}
