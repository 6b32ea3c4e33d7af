import assert from "node:assert/strict";
import { deserializeFunction, GraphSerializationError, serializeFunction } from "@graphkeep/graphkeep";
import { bundledSource } from "@graphkeep/graphkeep/bundled-source";

/** Saves a function with bundled source. Options are the serializer's and the codec's together. */
export function saved(fn, { packages, reducers, notSecret, ...options } = {}) {
  return serializeFunction(fn, { ...options, serializer: bundledSource({ packages, reducers, notSecret }) });
}

export function loaded(text, { modules } = {}) {
  return deserializeFunction(text, { modules, serializer: bundledSource() });
}

/** The message with which saving the function is refused. */
export async function refusalOf(fn, options = {}) {
  const error = await saved(fn, options).then(() => assert.fail("Expected a refusal"), (error) => error);
  if (error instanceof GraphSerializationError) return error.issues[0].message;
  throw error;
}

/** Asserts that a copy, and a copy of the used copy, behave like the original. Gives the saved text. */
export async function assertFaithful(original, options = {}) {
  const text = await saved(original, options);
  const copy = await loaded(text, options);
  assert.equal(await saved(copy, options), text, "a loaded copy saves to the same text");
  for (let call = 0; call < 2; call++) assert.deepEqual(await copy(), await original());
  const second = await loaded(await saved(copy, options), options);
  assert.deepEqual(await second(), await original());
  return text;
}
