/** Free data to JSON-safe data and back, exactly. */
export { decodeValue } from "./value_decoder.ts";
export { encodeValue, ValueEncoder } from "./value_encoder.ts";
