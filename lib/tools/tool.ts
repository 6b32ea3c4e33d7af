/** What the standard tools are made with. */
import { z } from "zod";
import { snakeCase } from "../base/mapping.ts";
import type { StandardTool, StandardToolsOptions } from "./types.ts";

/** Makes a tool that checks its own arguments, because a `tool` node or a program calls it with no SDK between. */
export function defineTool<Shape extends z.ZodRawShape, Output>(
  description: string,
  shape: Shape,
  run: (args: z.output<z.ZodObject<Shape>>, signal: AbortSignal | undefined) => Output | Promise<Output>,
): StandardTool<z.input<z.ZodObject<Shape>>, Output> {
  const schema = z.strictObject(shape);
  return {
    description,
    inputSchema: schema as z.ZodType as z.ZodType<z.input<z.ZodObject<Shape>>>,
    async execute(args, options) {
      options?.abortSignal?.throwIfAborted();
      const parsed = schema.safeParse(args);
      if (!parsed.success) throw new TypeError(`Invalid arguments\n${z.prettifyError(parsed.error)}`);
      return await run(parsed.data as z.output<z.ZodObject<Shape>>, options?.abortSignal);
    },
  };
}

/** A numeric argument that is brought into its range, so that a model that asks for too much still gets an answer. */
export function clampedNumber(
  description: string,
  range: { min: number; fallback: number; max: number },
): z.ZodDefault<z.ZodNumber> {
  const { min, fallback, max } = range;
  const clamp = (value: number): number => Math.min(max, Math.max(min, min < 1 ? value : Math.floor(value)));
  return z.number().overwrite(clamp).default(fallback).describe(`${description}, at most ${max}`);
}

/** A refusal that says how to lift it, both in a program and on the command line. */
export function refused(problem: string, option: keyof StandardToolsOptions, purpose = "To allow it"): Error {
  const flag = `--${snakeCase(option).replaceAll("_", "-")}`;
  return new Error(`${problem}. ${purpose}, set the ${option} option of standardTools(), or pass ${flag} to graphkeep`);
}
