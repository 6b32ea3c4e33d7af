/** The services that a worker offers to the server. Only this module and those that it imports need the SDK. */
import * as restate from "@restatedev/restate-sdk/fetch";
import { Buffer } from "node:buffer";
import { GraphSerializationError, mapTexts, messageOf, refusal } from "../base/issues.ts";
import { mappingOf } from "../base/mapping.ts";
import { textInputsOf } from "../dialects/all.ts";
import { Branches } from "./branches.ts";
import { driveLeg } from "./drive.ts";
import type { Executor } from "./executor.ts";
import { IDLE_MS, pageAt, TEXT } from "./journaling.ts";
import { openLeg } from "./leg.ts";
import type { AnswerSubmission, Submission } from "./protocol.ts";
import { decodeMessage, encode, encodeMessage, NO_PAGE_YET, PAUSES, RUNS } from "./protocol.ts";
import { Suspension } from "./suspension.ts";

const MAX_POLL = { seconds: 20 };
/** Time for a step that is out of time to end, before the server decides that its worker is lost. */
const GRACE_SECONDS = 30;

/** The keys of a pause's state: the paused run, or else the answer that it got. */
const WAITING = "waiting";
const ANSWER = "answer";
const DISCARDED = "null";
const ANSWER_RETENTION = { days: 7 };

/** A handler that only passes data on has no journal worth keeping. */
const UNRETAINED = { journalRetention: 0 } as const;

type Handler<Context> = (context: Context, input: string) => Promise<string | void> | void;

/** Handles the server's requests. */
export function endpointOf(
  executor: Executor,
  signingKeys: readonly string[],
): (request: Request) => Promise<Response> {
  const services = [runService(executor), pauseService(executor)];
  try {
    // In the SDK's other mode each step ends the request, and the next one replays the whole journal.
    const handle = restate.createEndpointHandler({
      services,
      bidirectional: true,
      identityKeys: [...signingKeys],
      logger,
    });
    return ({ url, headers, body, signal }) => {
      const suspension = body && new Suspension(body);
      return handle({ url, headers, body: suspension?.body, signal } as Request, suspension);
    };
  } catch (error) {
    if (signingKeys.length === 0) throw error;
    const fix = "Give the publickeyv1_... that the server logs as it starts";
    throw refusal("invalid_value", [], ["A signing key is malformed", fix]);
  }
}

/** Logs only errors. The SDK also reports each invocation and refused graph, which clients and the server show. */
const logger: restate.LoggerTransport = ({ level, replaying }, ...parts) => {
  if (level === "error" && !replaying) console.error(parts.map(messageOf).join(" "));
};

/**
 * Restate retries whatever is not a `TerminalError`. All that our handlers compute follows from the journal, so
 * trying again would fail again. The SDK's own failures, such as a lost connection, never pass through here.
 */
function withoutRetries<Context>({ keys: { hide } }: Executor, handler: Handler<Context>) {
  return async (context: Context, input: string): Promise<string> => {
    try {
      return await handler(context, input) ?? "null";
    } catch (error) {
      if (error instanceof restate.TerminalError || error instanceof restate.RetryableError) throw error;
      if (!(error instanceof GraphSerializationError)) throw new restate.TerminalError(hide(messageOf(error)));
      const issues = JSON.stringify(error.issues.map((issue) => mapTexts(issue, hide)));
      throw new restate.TerminalError(hide(error.message), { errorCode: 400, metadata: { issues } });
    }
  };
}

function runService(executor: Executor) {
  const branches = new Branches(executor);
  const shared = (handler: Handler<restate.WorkflowSharedContext>, options = {}) =>
    restate.handlers.workflow.shared({ ...UNRETAINED, ...options }, withoutRetries(executor, handler));
  return restate.workflow({
    name: RUNS,
    description: "A run of a saved Graphkeep graph",
    options: {
      serde: TEXT,
      // A step is silent until it ends. After this the server stops delivering cancellations, and then aborts.
      inactivityTimeout: { seconds: Math.ceil(executor.stepTimeout) + GRACE_SECONDS },
      abortTimeout: { seconds: GRACE_SECONDS },
    },
    handlers: {
      run: withoutRetries(executor, (context: restate.WorkflowContext, text) => driveLeg(branches, context, text)),
      task: shared((context, text) => branches.execute(context, text), { ingressPrivate: true }),
      page: shared((context, index) =>
        pageAt(context, Number(index)).orTimeout(MAX_POLL).catch((error) => {
          if (error instanceof restate.TimeoutError) return NO_PAGE_YET;
          throw error;
        }), { inactivityTimeout: IDLE_MS }),
      // The server's own way to cancel is on its admin port, which clients should not need.
      stop: shared((context, id) => context.invocation(restate.InvocationIdParser.fromString(JSON.parse(id))).cancel()),
      check: shared(async (_, text) => {
        const { settings } = (await executor.load(decodeMessage<Submission>(text).graph)).program.source;
        const state = mappingOf(Object.keys(settings.state), (name) => {
          const { type, items, default: start } = settings.state[name]!;
          return { type, items, ...["number", "boolean"].includes(typeof start) && { default: start } };
        });
        return encode({ state, textInputs: textInputsOf(settings) });
      }),
    },
  });
}

/** A paused run waits as the state of a Restate object. That holds no connection, and ties it to no deployment. */
function pauseService(executor: Executor) {
  const exclusive = (handler: Handler<restate.ObjectContext>, options = {}) =>
    restate.handlers.object.exclusive({ ...UNRETAINED, ...options }, withoutRetries(executor, handler));
  return restate.object({
    name: PAUSES,
    description: "A Graphkeep run that waits for an answer",
    options: { serde: TEXT },
    handlers: {
      keep: exclusive((context, paused) => context.set(WAITING, paused), { ingressPrivate: true }),
      answer: exclusive((context, text) => answer(executor, context, decodeMessage<AnswerSubmission>(text))),
      discard: exclusive(async (context) => {
        if (await context.get(WAITING) !== null) settle(context, DISCARDED);
      }),
      forget: exclusive((context) => context.clearAll(), { ingressPrivate: true }),
    },
  });
}

/** Starts the next leg, under the pause's id. An answer that is refused leaves the run waiting. */
async function answer(executor: Executor, context: restate.ObjectContext, answering: AnswerSubmission): Promise<void> {
  const given = encode(answering.answer ?? {});
  const waiting = await context.get<string>(WAITING);
  if (waiting === null) {
    const before = await context.get<string>(ANSWER);
    if (before === null) {
      throw new restate.TerminalError(`No run waits under the id ${context.key}`, { errorCode: 404 });
    }
    if (before === given) return;
    const what = before === DISCARDED ? "was stopped" : "has had another answer";
    throw refusal("invalid_value", ["answer"], `The run ${what} since this pause, so it waits here no longer`);
  }
  const paused = decodeMessage<Submission>(waiting);
  const limits = { ...paused.limits, ...answering.limits };
  const next = { ...paused, ...answering, graph: answering.graph ?? paused.graph, limits };
  const parameter = encodeMessage(next);
  await openLeg(executor, context.key, next, Buffer.byteLength(parameter));
  context.genericSend({ service: RUNS, key: context.key, method: "run", parameter, inputSerde: TEXT });
  settle(context, given);
}

/** Remembers the answer for a time, so that a repeat of it does no harm and a different one is refused. */
function settle(context: restate.ObjectContext, given: string): void {
  context.clear(WAITING);
  context.set(ANSWER, given);
  const call = { service: PAUSES, key: context.key, method: "forget", parameter: "null", inputSerde: TEXT };
  context.genericSend({ ...call, delay: ANSWER_RETENTION });
}
