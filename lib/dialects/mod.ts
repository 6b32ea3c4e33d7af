/** The one list of dialects. A file's format is detected in this order, which is that of the names. */
export { carl } from "./carl/dialect.ts";
export { promptise } from "./promptise/dialect.ts";
export { stargraph } from "./stargraph/dialect.ts";
