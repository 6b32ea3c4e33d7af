/**
 * The part of OpenTelemetry's API that spans need. It is reached through the global by which all copies of
 * `@opentelemetry/api`, and Deno's own tracing, find each other. A copy of our own would cost every run an import,
 * and would ignore a provider that an older copy had registered.
 */
import { RELEASE } from "../codec/version.ts";
import type { Tracer } from "./options.ts";

export type Attributes = Record<string, string | number | boolean | readonly string[] | undefined>;

export const KIND = { internal: 0, client: 2 } as const;
export const ERROR = 2;

interface Span {
  isRecording(): boolean;
  setAttributes(attributes: Attributes): void;
  setStatus(status: { code: number; message?: string }): void;
  end(): void;
}

/** OpenTelemetry's `Context`, which carries the active span. */
export interface SpanContext {
  getValue(key: symbol): unknown;
  setValue(key: symbol, value: unknown): SpanContext;
  deleteValue(key: symbol): SpanContext;
}

interface Registered {
  readonly trace?: { getTracer(name: string, version: string): Tracer };
  readonly context?: { active(): SpanContext; with<T>(context: SpanContext, work: () => T): T };
}

export interface OpenTelemetry {
  /** The default parent is the caller's active span. */
  startSpan(name: string, options: object, parent?: SpanContext): { span: Span; context: SpanContext };
  within<T>(context: SpanContext, work: () => T): T;
}

const REGISTERED = Symbol.for("opentelemetry.js.api.1");
const ACTIVE_SPAN = Symbol.for("OpenTelemetry Context Key SPAN");

/** Gives nothing if no tracer is given and no provider is registered. */
export function openTelemetry(given: Tracer | undefined): OpenTelemetry | undefined {
  const { trace, context: manager } = (globalThis as { [REGISTERED]?: Registered })[REGISTERED] ?? {};
  const tracer = given ?? trace?.getTracer("@graphkeep/graphkeep", RELEASE);
  return tracer && {
    startSpan(name, options, parent = manager?.active() ?? contextOf({})) {
      const span = tracer.startSpan(name, options as never, parent as never) as Span;
      return { span, context: parent.setValue(ACTIVE_SPAN, span) };
    },
    within: (context, work) => manager ? manager.with(context, work) : work(),
  };
}

/** Lets spans nest where no context manager is registered. */
function contextOf(values: Readonly<Record<symbol, unknown>>): SpanContext {
  return {
    getValue: (key) => values[key],
    setValue: (key, value) => contextOf({ ...values, [key]: value }),
    deleteValue: (key) => contextOf({ ...values, [key]: undefined }),
  };
}
