/**
 * The default serializer: a function is stored as the name of a module's export.
 *
 * @module
 */
import type { BatchSerializer } from "../lib/codec/serializer.ts";

const WAYS_OUT = "Export it from a module and pass that module in `modules`, " +
  "or pass `serializer: bundledSource()` where the file is trusted";

/** Stores each function, class and schema as `specifier:export`. The file holds no code. */
export function importReference(): BatchSerializer {
  return {
    name: "import-reference",
    save: (values, context) => ({
      values: values.map(({ value }) => {
        const reference = context.referenceTo(value);
        if (reference !== undefined) return { reference };
        const what = typeof value === "function" ? "function" : "value";
        return { refusal: `This ${what} is not an export of a registered module. ${WAYS_OUT}` };
      }),
    }),
  };
}
