import type { PlaceholderOptions } from "../base/secrets/placeholder.ts";
import type { Tool } from "../settings/tool.ts";
import type { Catalog } from "./catalog.ts";
import type { ReferenceOptions } from "./references.ts";
import type { BatchSerializer } from "./serializer.ts";

/** The caller's options with every default chosen. The codec has no defaults of its own. */
export interface CodecOptions extends Catalog, ReferenceOptions, PlaceholderOptions {
  readonly serializer: BatchSerializer;
  readonly tools: ReadonlyMap<string, Tool>;
}
