import { once } from "../base/async.ts";

export type Sdk = typeof import("ai");

/**
 * The AI SDK, which takes longer to load than all the rest. The specifier is a literal, so that lock files, offline
 * caches and bundlers have the package before the first model call needs it.
 */
export const loadSdk: () => Promise<Sdk> = once(() => import("ai"));
