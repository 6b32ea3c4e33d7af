/**
 * Runs saved graphs durably on a pool of workers, with a [Restate](https://restate.dev) server as the engine. Each
 * node is a journaled step, and a result is the one that `runGraph` gives.
 *
 * ```ts
 * import { RestateEngine, serveWorker } from "@graphkeep/graphkeep/restate";
 *
 * // On each worker
 * async function startWorker(steps: Record<string, unknown>) {
 *   await serveWorker({ modules: { "./steps.ts": steps } }).register("http://localhost:9070");
 * }
 *
 * // Anywhere
 * async function ask(question: string) {
 *   const engine = new RestateEngine("http://localhost:8080");
 *   return await engine.run(new URL("agent.yaml", import.meta.url), { inputs: { question } });
 * }
 * ```
 *
 * @module
 */
export { RestateEngine } from "./engine.ts";
export type {
  CheckedGraph,
  EngineOptions,
  FollowOptions,
  HostOptions,
  RegisterOptions,
  RestateWorker,
  ServiceOptions,
  SubmitOptions,
  WorkerOptions,
} from "./types.ts";
export { EngineError } from "./server.ts";
export { serveWorker } from "./worker.ts";
