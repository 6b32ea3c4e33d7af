/**
 * A package that makes ids may keep random bytes in stock. If those were copied, every load would give the same ids,
 * and the file would tell them.
 */
import { types } from "node:util";
import { peek, scopeOf } from "../../inspector/internals.ts";
import { isFunction, textOf } from "../reflect.ts";
import type { Use } from "../syntax/uses.ts";
import { capturesOf, type Pass } from "./pass.ts";
import type { Program } from "./program.ts";

const SOURCE = "(?:getRandomValues|randomFill(?:Sync)?|randomBytes)";
const DRAWS = new RegExp(`${SOURCE}\\)?\\(`);

/** Whether a function asks the runtime for random bytes, itself or through one that it calls. */
export async function drawsRandomBytes(program: Program, fn: object): Promise<boolean> {
  if (DRAWS.test(textOf(fn))) return true;
  const internals = await program.internals(fn);
  const called = [...program.syntaxOf(fn).uses].filter(([, use]) => use.calls.length > 0);
  return called.map(([name]) => peek(scopeOf(internals, name), name)).some((value) =>
    isFunction(value) && DRAWS.test(textOf(value))
  );
}

/** Empties each stock that is kept as text, and gives the typed arrays that must be drawn afresh. */
export async function dropRandomPools({ program, graph, bindings, copied }: Pass): Promise<Set<unknown>> {
  const arrays = new Set<unknown>();
  const texts: string[] = [];
  for (const script of [...copied.values()].flatMap((scripts) => [...scripts])) {
    const text = await program.scripts.text(script);
    if (DRAWS.test(text)) texts.push(text);
  }
  if (texts.length === 0) return arrays;

  const isDrawn = (name: string) => {
    const word = `(?<![\\w$])${name.replace(/[^\w]/g, "\\$&")}\\b`;
    const pattern = new RegExp(
      `${SOURCE}\\)?\\((this\\.)?${word}|${word}\\s*(\\?\\?|\\|\\|)?=[^=;\\n]*${SOURCE}\\)?\\(`,
    );
    return texts.some((text) => pattern.test(text));
  };
  for (const holder of graph.nodes.values()) {
    for (const { step, to } of holder.package ? holder.edges : []) {
      // A short name may be that of any variable of a minified script.
      const name = String(step.name);
      if (types.isUint8Array(to.value) && name.length > 2 && isDrawn(name)) arrays.add(to.value);
    }
  }
  for (const [holder, own] of bindings) {
    const written = holder.package ? own.filter(({ written }) => written) : [];
    if (written.length === 0 || !await drawsRandomBytes(program, holder.value as object)) continue;
    for (const { value } of written) if (types.isUint8Array(value)) arrays.add(value);
    const { uses } = program.syntaxOf(holder.value as object);
    if (written.some(({ name, value }) => typeof value === "string" && isSliced(uses.get(name)!))) {
      for (const { name, value } of written) {
        if (typeof value === "string" || typeof value === "number") {
          capturesOf(holder).captures![name] = typeof value === "string" ? "" : 0;
        }
      }
    }
  }
  return arrays;
}

/** Whether pieces are cut from the variable's text. */
export function isSliced({ members }: Use): boolean {
  return members.has("substring") || members.has("slice");
}
