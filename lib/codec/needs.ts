import type { Path } from "../base/issues.ts";

/** Something outside the file that it takes to link or run a graph. */
export interface Need {
  /** `code` is a serializer's data. The rest are named after what supplies them. */
  readonly kind:
    | "reference"
    | "code"
    | "serializer"
    | "module"
    | "tool"
    | "node_type"
    | "component"
    | "secret"
    | "attach";
  /** The reference, or the name to supply. Empty for `code`. */
  readonly name: string;
  /** The setting that needs it. */
  readonly path: Path;
  /** What a reference or code must turn out to be. */
  readonly wanted?: "function" | "schema" | "node" | "node_type" | "state";
  /** For `code`, the `{ $code }` in the document. */
  readonly stored?: { readonly $code: unknown };
}
