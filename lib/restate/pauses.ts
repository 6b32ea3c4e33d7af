/** A paused run waits as the state of a Restate object. That holds no connection, and ties it to no deployment. */
import { handlers, object, type ObjectContext, TerminalError } from "@restatedev/restate-sdk/fetch";
import { Buffer } from "node:buffer";
import { refusal } from "../base/issues.ts";
import type { Executor } from "./executor.ts";
import { final, TEXT, UNRETAINED } from "./journaling.ts";
import { Leg } from "./leg.ts";
import { type Answering, encode, PAUSES, RUNS, seal, type Submission, unseal } from "./protocol.ts";

const WAITING = "waiting";
const ANSWER = "answer";
const DISCARDED = "null";
const REMEMBERED = { days: 7 };

export function pauseService(executor: Executor): ReturnType<typeof object> {
  const exclusive = (handler: (context: ObjectContext, input: string) => Promise<void> | void, options = {}) =>
    handlers.object.exclusive(
      { ...UNRETAINED, ...options },
      final(executor, async (context: ObjectContext, input) => (await handler(context, input), "null")),
    );
  return object({
    name: PAUSES,
    description: "A Graphkeep run that waits for an answer",
    options: { serde: TEXT },
    handlers: {
      keep: exclusive((context, paused) => context.set(WAITING, paused), { ingressPrivate: true }),
      answer: exclusive((context, text) => answer(executor, context, unseal<Answering>(text))),
      discard: exclusive(async (context) => {
        if (await context.get(WAITING) !== null) settle(context, DISCARDED);
      }),
      forget: exclusive((context) => context.clearAll(), { ingressPrivate: true }),
    },
  });
}

/** Starts the next leg, under the pause's id. An answer that is refused leaves the run waiting. */
async function answer(executor: Executor, context: ObjectContext, answering: Answering): Promise<void> {
  const given = encode(answering.answer ?? {});
  const waiting = await context.get<string>(WAITING);
  if (waiting === null) {
    const before = await context.get<string>(ANSWER);
    if (before === null) throw new TerminalError(`No run waits under the id ${context.key}`, { errorCode: 404 });
    if (before === given) return;
    const what = before === DISCARDED ? "was stopped" : "has had another answer";
    throw refusal("invalid_value", ["answer"], `The run ${what} since this pause, so it waits here no longer`);
  }
  const paused = unseal<Submission>(waiting);
  const limits = { ...paused.limits, ...answering.limits };
  const next = { ...paused, ...answering, graph: answering.graph ?? paused.graph, limits };
  const parameter = seal(next);
  await Leg.open(executor, next, Buffer.byteLength(parameter));
  context.genericSend({ service: RUNS, key: context.key, method: "run", parameter, inputSerde: TEXT });
  settle(context, given);
}

/** Remembers the answer for a time, so that a repeat of it does no harm and a different one is refused. */
function settle(context: ObjectContext, given: string): void {
  context.clear(WAITING);
  context.set(ANSWER, given);
  const call = { service: PAUSES, key: context.key, method: "forget", parameter: "null", inputSerde: TEXT };
  context.genericSend({ ...call, delay: REMEMBERED });
}
