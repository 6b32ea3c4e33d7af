/** Even a GET carries data out, in its URL. So what was read from a folder that nobody named must not meet the web. */
import { refused } from "./tool.ts";
import type { StandardTool, StandardTools } from "./types.ts";

export const READING_TOOLS = ["std.file_read", "std.file_list"] as const;
/** Search is not among them, as it reaches only the server that the user named. */
export const SENDING_TOOLS = ["std.fetch_page", "std.http_request"] as const;

type Execute = StandardTool<never, unknown>["execute"];

/** The same tools, of which those that send refuse once any has read. */
export function keptApart(tools: StandardTools): StandardTools {
  let hasRead = false;
  const reading = (execute: Execute): Execute => async (args, options) => {
    const result = await execute(args, options);
    hasRead = true;
    return result;
  };
  const sending = (execute: Execute): Execute => async (args, options) => {
    if (!hasRead) return await execute(args, options);
    const problem = "These tools have read the working folder, and a request could carry its files out";
    throw refused(problem, "root", "To name a folder whose files may leave");
  };
  return {
    ...tools,
    ...Object.fromEntries(
      READING_TOOLS.map((name) => [name, { ...tools[name], execute: reading(tools[name].execute) }]),
    ),
    ...Object.fromEntries(
      SENDING_TOOLS.map((name) => [name, { ...tools[name], execute: sending(tools[name].execute) }]),
    ),
  };
}
