/** Other packages' types in our public signatures. `deno doc --lint` accepts them only through an ignored alias. */
import type { StandardSchemaV1 } from "@standard-schema/spec";
import type { z } from "zod";

/** @ignore */
export type ZodType<Output = unknown, Input = unknown> = z.ZodType<Output, Input>;

/** @ignore */
export type ZodRawShape = z.ZodRawShape;

/** @ignore */
export type ZodOutput<Schema> = z.output<Schema>;

/** @ignore */
export type StandardSchema<Input = unknown, Output = Input> = StandardSchemaV1<Input, Output>;
