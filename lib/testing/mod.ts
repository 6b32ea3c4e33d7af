/**
 * Helpers for your own tests: that a graph survives saving, and that a serializer keeps its contract.
 *
 * ```ts
 * import { Graph, promptNode } from "@graphkeep/graphkeep";
 * import { assertRoundTrip } from "@graphkeep/graphkeep/testing";
 *
 * await assertRoundTrip(new Graph("hello").addNode(promptNode("answer", { temperature: 0.2 })).setEntry("answer"));
 * ```
 *
 * @module
 */
export { assertRoundTrip, type RoundTripOptions } from "./round_trip.ts";
export { type SerializerContractOptions, testSerializer } from "./serializer_contract.ts";
export { type ScriptedMessage, scriptedModel, type ScriptedReply } from "./scripted_model.ts";
export { type StoreContractOptions, testStore } from "./store_contract.ts";
