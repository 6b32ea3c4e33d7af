/** The signatures of the functions and components that built-in settings hold. */
import type { Awaitable, State } from "../../../base/types.ts";
import type { SandboxOptions, SandboxResult } from "../../../tools/sandbox/sandbox.ts";

/** Gives a value from the state. */
export type Transform = (state: State) => unknown;

/** Says from the state whether to stop. */
export type StopCondition = (state: State) => unknown;

/** Runs before the model is called. It may return changes to the state. */
export type Preprocessor = (state: State, settings: Readonly<Record<string, unknown>>) => Awaitable<State | void>;

/** Runs on the model's output. Anything but `null` or `undefined` replaces the output. */
// deno-lint-ignore no-explicit-any
export type Postprocessor = (output: any, state: State, settings: Readonly<Record<string, unknown>>) => unknown;

/** Gives one output from the outputs of nested nodes, by name. */
export type MergeOutputs = (outputs: Readonly<Record<string, unknown>>) => unknown;

/** Gives the tool call to make. */
export type ToolSelector = (state: State) => Awaitable<{ readonly name: string; readonly args?: unknown }>;

/** Gives the number of tokens in a text. */
export type CountTokens = (text: string) => number;

/** Gives a part of a prompt from the state. */
export type RenderPart = (state: State) => Awaitable<string>;

/** A component with role `prompt_part`. */
export interface PromptPart {
  /** Gives the text. */
  render: RenderPart;
}

/** Gives `true` to pass a value, and `false` or the reason to fail it. */
// deno-lint-ignore no-explicit-any
export type CheckValue = (value: any, state: State) => Awaitable<boolean | string>;

/** A component with role `guard`. */
export interface Guard {
  /** Checks the value. */
  check: CheckValue;
}

/** Gives the sandbox that a `code_action` node runs its program in. */
export type SandboxFactory = () => Awaitable<Sandbox>;

/** Somewhere to run a model's program. A node asks for one in each step. */
export interface Sandbox {
  /** Runs JavaScript as the body of an async function, which calls `await tools[name](args)`. */
  run(code: string, options: SandboxOptions): Promise<SandboxResult>;
  /** Called when the step is over, however it ended. */
  close?(): Awaitable<void>;
}
