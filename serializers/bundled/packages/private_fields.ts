/**
 * Makes an instance of an imported class that has private fields. Only a class's own constructor can add those, so
 * it is started with arguments and a prototype that throw when they are touched, and what it had made by then is kept.
 */
import type { AnyFunction } from "../../../lib/codec/serializer.ts";
import type { Internals } from "../../inspector/internals.ts";
import type { Inspector } from "../../inspector/session.ts";
import type { PrivateAccess } from "../load/evaluate.ts";
import { ownValue } from "../reflect.ts";

/** Runs `action` while the `super()` of a derived class gives `object` and does nothing else. */
export function withParentGiving<T>(object: object, derived: object, action: () => T): T {
  const parent = Object.getPrototypeOf(derived);
  Object.setPrototypeOf(derived, function () {
    return object;
  });
  try {
    return action();
  } finally {
    Object.setPrototypeOf(derived, parent);
  }
}

function untouchable(): object {
  const { proxy, revoke } = Proxy.revocable({}, {});
  revoke();
  return proxy;
}

/** From the least that a constructor may be given to the most. Some read their arguments before `super()`. */
function attemptsFor(type: object): { args: unknown[]; prototype: object }[] {
  const argumentLists = [Array.from({ length: 4 }, untouchable), [], Array.from({ length: 4 }, () => ({}))];
  const prototypes = [untouchable(), ownValue(type, "prototype") as object];
  return argumentLists.flatMap((args) => prototypes.map((prototype) => ({ args, prototype })));
}

/** Gives nothing if the constructor cannot be brought as far as making all of `fields`. */
export async function openClass(
  type: object,
  fields: readonly string[],
  inspector: Inspector,
): Promise<PrivateAccess | undefined> {
  const isDerived = Object.getPrototypeOf(type) !== Function.prototype;
  const enter = await inspector.watch(type);
  for (const { args, prototype } of attemptsFor(type)) {
    const construct = () => Reflect.construct(type as AnyFunction, args, Object.assign(function () {}, { prototype }));
    const start = (given: object) => {
      const [before, keys] = [Object.getPrototypeOf(given), new Set(isDerived ? Reflect.ownKeys(given) : [])];
      Object.setPrototypeOf(given, prototype);
      const { evaluate, object = given } = enter(
        isDerived ? () => withParentGiving(given, type, construct) : construct,
        (evaluate) => ({ evaluate, object: isDerived ? given : evaluate("this") as object }),
      ) ?? {};
      const isBlank = Reflect.setPrototypeOf(object, before) &&
        Reflect.ownKeys(object).every((key) => keys.has(key) || Reflect.deleteProperty(object, key));
      return { object, evaluate, isBlank };
    };
    const { object, evaluate, isBlank } = start({});
    const [{ privateFields, hasPrivateMethods }] = await inspector.inspect([object]) as [Internals];
    const isBranded = privateFields.length >= fields.length && (privateFields.length > 0 || hasPrivateMethods);
    if (evaluate && isBlank && isBranded) return { evaluate, brand: (given) => start(given).object };
  }
  return undefined;
}
