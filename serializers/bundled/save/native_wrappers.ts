/** Functions that `node:util` made. Each is saved as the call that made it. */
import util from "node:util";
import type { AnyFunction } from "../../../lib/codec/serializer.ts";
import { peek, scopeOf, scopesOf } from "../../inspector/internals.ts";
import { textOf } from "../reflect.ts";
import type { Recipe } from "./natives.ts";
import type { Program } from "./program.ts";

const sampleFunction = () => {};

/** Each maker, with arguments that can be told apart from all else that its result captures. */
const SAMPLE_ARGUMENTS: Readonly<Record<string, readonly unknown[]>> = {
  promisify: [sampleFunction],
  callbackify: [sampleFunction],
  deprecate: [sampleFunction, "SAMPLE MESSAGE", "SAMPLE_CODE"],
  debuglog: ["SAMPLE_SECTION"],
};

/** A sample from the same maker shows which variables hold the arguments, whatever the runtime calls them. */
export async function recipeForWrapper(program: Program, fn: object): Promise<Recipe | undefined> {
  for (const [method, samples] of Object.entries(SAMPLE_ARGUMENTS)) {
    const sample = (Reflect.get(util, method) as AnyFunction)(...samples);
    if (textOf(sample) !== textOf(fn)) continue;
    const [own, known] = await program.inspect([fn, sample]);
    const variables = scopesOf(known!).slice(0, 2).flatMap(({ object }) => Object.keys(object));
    const names = samples.map((arg) => variables.find((name) => peek(scopeOf(known!, name), name) === arg));
    if (names.includes(undefined)) return undefined;
    return { module: "node:util", method, args: names.map((name) => peek(scopeOf(own!, name!), name!)) };
  }
  return undefined;
}
