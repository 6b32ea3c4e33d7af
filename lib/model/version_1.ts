/** Recognises a request that was recorded in version 1 of results, so that such a recording still replays. */
import { isDeepStrictEqual } from "node:util";
import type { ModelRequest } from "../graph/calls.ts";
import { isChatMessage, messageText } from "./messages.ts";

/**
 * Whether `now` asks what `recorded` did. Since then, text has moved between messages under other headings, and tool
 * results and the schemas of zod 3 and zod/mini have changed form. So this compares the lines that were said, in any
 * order, the names and descriptions of the tools, and the settings.
 */
export function asksAsVersion1(recorded: ModelRequest, now: ModelRequest): boolean {
  const gist = ({ messages, tools = [], schema: _, ...settings }: ModelRequest): unknown => {
    const said = messages.filter((message) => !isChatMessage(message)).map(messageText)
      .filter((text) => recorded.schema || !text.startsWith("Give your answer as JSON"));
    const lines = said.flatMap((text) => text.split("\n")).filter((line) => line !== "" && !line.endsWith(":"));
    return [new Set(lines), tools.map(({ name, description }) => [name, description]), settings];
  };
  return isDeepStrictEqual(gist(recorded), gist(now));
}
