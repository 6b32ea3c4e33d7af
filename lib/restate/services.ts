/** The services that a worker offers to the server. */
import {
  handlers,
  InvocationIdParser,
  TimeoutError,
  workflow,
  type WorkflowContext,
  type WorkflowSharedContext,
} from "@restatedev/restate-sdk/fetch";
import { mappingOf } from "../base/mapping.ts";
import { textInputsOf } from "../dialects/all.ts";
import { Branches } from "./branches.ts";
import { driveLeg } from "./drive.ts";
import type { Executor } from "./executor.ts";
import { final, TEXT, UNRETAINED } from "./journaling.ts";
import { pageAt } from "./pages.ts";
import { pauseService } from "./pauses.ts";
import { encode, NO_PAGE_YET, RUNS, type Submission, unseal } from "./protocol.ts";
import type { CheckedGraph } from "./types.ts";

const MAX_POLL = { seconds: 20 };
/** Time for a step that is out of time to wind up, before the server takes its worker for lost. */
const GRACE_SECONDS = 30;

type Shared = WorkflowSharedContext;

export function servicesOf(executor: Executor): [ReturnType<typeof workflow>, ReturnType<typeof pauseService>] {
  const branches = new Branches(executor);
  const shared = (handler: (context: Shared, input: string) => Promise<string>, options = {}) =>
    handlers.workflow.shared({ ...UNRETAINED, ...options }, final(executor, handler));
  const runs = workflow({
    name: RUNS,
    description: "A run of a saved Graphkeep graph",
    options: {
      serde: TEXT,
      // A step is silent until it ends. After this the server stops delivering cancellations, and then aborts.
      inactivityTimeout: { seconds: Math.ceil(executor.stepTimeout) + GRACE_SECONDS },
      abortTimeout: { seconds: GRACE_SECONDS },
    },
    handlers: {
      run: final(executor, (context: WorkflowContext, text) => driveLeg(branches, context, text)),
      task: shared((context, text) => branches.execute(context, text), { ingressPrivate: true }),
      page: shared((context, index) =>
        pageAt(context, Number(index)).orTimeout(MAX_POLL).catch((error) => {
          if (error instanceof TimeoutError) return NO_PAGE_YET;
          throw error;
        })
      ),
      // The server's own way to cancel is on its admin port, which clients should not need.
      stop: shared((context, invocation) => {
        context.invocation(InvocationIdParser.fromString(JSON.parse(invocation))).cancel();
        return Promise.resolve("null");
      }),
      check: shared(async (_, text) => encode(await check(executor, unseal<Submission>(text).graph))),
    },
  });
  return [runs, pauseService(executor)];
}

async function check(executor: Executor, graph: string): Promise<CheckedGraph> {
  const { settings } = (await executor.load(graph)).program.source;
  const { state } = settings;
  const fields = mappingOf(Object.keys(state), (name) => {
    const { type, items, default: first } = state[name]!;
    return { type, items, ...["number", "boolean"].includes(typeof first) && { default: first } };
  });
  return { state: fields as CheckedGraph["state"], textInputs: textInputsOf(settings) };
}
