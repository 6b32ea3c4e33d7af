/** A worker of the Restate benchmark: Graphkeep's on one port, and the bare workflow, served alike, on the next. */
import * as restate from "@restatedev/restate-sdk/fetch";
import { serveWorker } from "../lib/restate/mod.ts";
import * as steps from "./restate_steps.ts";

const [admin, port] = [Deno.args[0]!, Number(Deno.args[1])];

const bare = restate.workflow({
  name: "Bare",
  handlers: {
    async run(
      context: restate.WorkflowContext,
      { shape, size }: { shape: string; size: number },
    ): Promise<number> {
      if (shape === "fork") {
        // Calls, because steps inside the workflow could not land on other workers.
        const json = restate.serde.json as restate.Serde<object>;
        const call = {
          service: "Bare",
          key: context.key,
          method: "step",
          parameter: {},
          inputSerde: json,
          outputSerde: json,
        };
        return (await restate.RestatePromise.all(
          Array.from({ length: size }, () => context.genericCall(call)),
        )).length;
      }
      let state = { n: 0 };
      while (state.n < size) {
        state = await context.run(() => steps.count(state));
      }
      return state.n;
    },
    step: restate.handlers.workflow.shared(
      { journalRetention: 0 },
      (context: restate.WorkflowSharedContext, state: { n?: number }) => context.run(() => steps.count(state)),
    ),
  },
});

await serveWorker({ modules: { steps }, port, reusePort: true }).register(
  admin,
);

const handle = restate.createEndpointHandler({
  services: [bare],
  bidirectional: true,
  logger() {},
});
Deno.serve(
  { hostname: "127.0.0.1", port: port + 1, reusePort: true },
  (request) => handle(request),
);
const body = JSON.stringify({
  uri: `http://127.0.0.1:${port + 1}`,
  use_http_11: true,
  force: true,
});
const reply = await fetch(`${admin}/deployments`, {
  method: "POST",
  headers: { "content-type": "application/json" },
  body,
});
if (!reply.ok) throw new Error(await reply.text());
console.log("Ready");
