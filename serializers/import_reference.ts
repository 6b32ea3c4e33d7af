/**
 * The default serializer: a function is stored as the name of a module's export.
 *
 * @module
 */
import { madeBy } from "../lib/base/recipes.ts";
import type { BatchSerializer } from "../lib/codec/serializer.ts";
import { isGranted } from "./inspector/runtime.ts";

const WAYS_OUT = "Export it from a module and pass that module in `modules`, " +
  "or pass `serializer: bundledSource()` where the file is trusted";

/**
 * Stores each function, class and schema as `specifier:export`. The file holds no code.
 *
 * The export is looked up in `modules`. When saving to a file with `--allow-sys` already granted, it is also looked
 * for in the project's loaded modules, and written relative to that file.
 */
export function importReference(): BatchSerializer {
  const serializer: BatchSerializer = {
    name: "import-reference",
    async save(values, { referenceTo, base }) {
      const unregistered = values.map(({ value }) => value).filter((value) => referenceTo(value) === undefined);
      const canSearch = unregistered.length > 0 && base?.protocol === "file:" && isGranted({ name: "sys" });
      const search = canSearch ? await import("./inspector/exporters.ts") : undefined;
      const found = await search?.findExporters(unregistered, base!);
      return {
        values: values.map(({ value }) => {
          const reference = referenceTo(value) ?? found?.get(value);
          if (reference !== undefined) return { reference };
          const what = typeof value === "function" ? "function" : "value";
          return { refusal: `This ${what} is not an export of a registered module. ${WAYS_OUT}` };
        }),
      };
    },
  };
  return madeBy(serializer, importReference);
}
