/** Does to an imported package what the saving program had done to it. */
import type { Ref, SetupStep, Value } from "../format.ts";
import { origins, type Variable } from "../origins.ts";
import { deleteEntry, readEntry, summaryOf, writeEntry } from "../slots.ts";
import type { PrivateAccess } from "./evaluate.ts";

export interface SetupContext {
  readonly decode: (value: Value) => unknown;
  readonly accessTo: (owner: Ref) => PrivateAccess;
  /** What the place must hold. Missing if it must go. */
  readonly descriptor: PropertyDescriptor | undefined;
  /** Whether the caller passed the package in `modules`, and so answers for how it is set up. */
  readonly isRegistered: boolean;
  /** As `name@version`. */
  readonly package: string;
}

interface Place {
  readonly name: string;
  read(): PropertyDescriptor | undefined;
  write(descriptor: PropertyDescriptor | undefined): void;
}

/** The package is shared with the rest of this process, so a place that was set to something else is left alone. */
export function applySetup(step: SetupStep, context: SetupContext): void {
  const place = placeOf(step, context);
  if (step.counter) return place.write({ value: Math.max(place.read()!.value, context.descriptor!.value) });
  const { get, set, value = get ?? set } = context.descriptor ?? {};
  if (step.same !== undefined) origins.summaries.set(value, step.same);
  const current = summaryOfProperty(place.read());
  if (current === step.was || (current !== undefined && current === step.or)) return place.write(context.descriptor);
  const isDone = current === summaryOfProperty(context.descriptor) || (current !== undefined && current === step.same);
  if (isDone || step.optional || context.isRegistered) return;
  throw new Error(
    `The saved code sets ${place.name} of ${context.package}, which this process has set to something else. ` +
      "Load it in a process of its own, or pass the package in `modules` to keep this one's set-up",
  );
}

function summaryOfProperty(descriptor: PropertyDescriptor | undefined): string | undefined {
  return descriptor && summaryOf(descriptor.get ?? descriptor.set ?? descriptor.value);
}

function placeOf({ of, at }: SetupStep, { decode, accessTo }: SetupContext): Place {
  const holder = decode(of) as object;
  if (at === undefined) {
    const variable = holder as Variable;
    return {
      name: "a variable",
      read: () => ({ value: variable.value }),
      write: (now) => variable.value = now!.value,
    };
  }
  if ("private" in at) {
    const code =
      `(object) => ({ get value() { return object.${at.private}; }, set value(v) { object.${at.private} = v; } })`;
    const field = (accessTo(at.class).evaluate(code) as (object: object) => Variable)(holder);
    return { name: at.private, read: () => ({ value: field.value }), write: (now) => field.value = now!.value };
  }
  if ("entry" in at) {
    const key = decode(at.entry);
    return {
      name: typeof key === "string" ? key : "an entry",
      read: () => readEntry(holder, key),
      write: (now) => now ? writeEntry(holder, key, now.value) : deleteEntry(holder, key),
    };
  }
  const key = decode(at.key) as string | symbol;
  return {
    name: String(key),
    read: () => Object.getOwnPropertyDescriptor(holder, key),
    write: (now) => now ? Object.defineProperty(holder, key, now) : Reflect.deleteProperty(holder, key),
  };
}
