import { messageOf } from "../base/issues.ts";
import type { AnyFunction, BatchSerializer, FunctionSerializer, SavedValue } from "./serializer.ts";

/** Lets the codec treat a one-function-at-a-time serializer like any other. */
export function asBatch(serializer: FunctionSerializer): BatchSerializer {
  if ("save" in serializer) return serializer;
  return {
    name: serializer.name ?? "custom",
    async save(values, { referenceTo }) {
      const saved: SavedValue[] = [];
      for (const { value } of values) {
        if (typeof value !== "function") {
          const reference = referenceTo(value);
          saved.push(reference === undefined ? { refusal: NOT_A_FUNCTION } : { reference });
          continue;
        }
        try {
          saved.push({ data: await serializer.serialize(value as AnyFunction) });
        } catch (error) {
          saved.push({ refusal: messageOf(error) });
        }
      }
      return { values: saved };
    },
    load: ({ values }) => Promise.all(values.map((data) => serializer.deserialize(data))),
  };
}

const NOT_A_FUNCTION = "This serializer takes functions only. Export the schema from a module and pass that in modules";
