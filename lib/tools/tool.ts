import { z } from "zod";
import type { ZodType } from "../base/library_types.ts";

/** What a caller may pass to a tool beside its arguments. */
export interface ToolCallOptions {
  /** Stops the call. */
  readonly abortSignal?: AbortSignal | undefined;
}

/** A tool in the shape that the AI SDK takes. */
export interface StandardTool<Input, Output> {
  /** What the model is told about the tool. */
  readonly description: string;
  /** Its arguments. */
  readonly inputSchema: ZodType<Input>;
  /** Checks the arguments and runs the tool. */
  readonly execute: (args: Input, options?: ToolCallOptions) => Promise<Output>;
}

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
export function limit(
  description: string,
  range: { least: number; usual: number; most: number },
): z.ZodDefault<z.ZodNumber> {
  const { least, usual, most } = range;
  const clamp = (value: number): number => Math.min(most, Math.max(least, least < 1 ? value : Math.floor(value)));
  return z.number().overwrite(clamp).default(usual).describe(`${description}, at most ${most}`);
}

export const TIMEOUT: z.ZodDefault<z.ZodNumber> = limit("Seconds to wait", { least: 0.1, usual: 30, most: 120 });

const FLAGS = {
  root: "--root",
  searxngUrl: "--searxng-url",
  allowPrivateNetwork: "--allow-private-network",
  allowWrite: "--allow-write",
  allowPost: "--allow-post",
  allowExec: "--allow-exec",
};

/** A refusal that says how to lift it, both in a program and on the command line. */
export function refused(problem: string, option: keyof typeof FLAGS, purpose = "To allow it"): Error {
  return new Error(
    `${problem}. ${purpose}, set the ${option} option of standardTools(), or pass ${FLAGS[option]} to graphkeep`,
  );
}
