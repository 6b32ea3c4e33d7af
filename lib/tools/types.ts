/** The public types of the standard tools. */
import type { ZodType } from "../base/types.ts";

/** What the standard tools may reach and do. */
export interface StandardToolsOptions {
  /**
   * The folder of the file tools, or `null` for none. Default: the working folder, without its hidden files. Once that
   * has been read, `std.fetch_page` and `std.http_request` refuse.
   */
  readonly root?: string | URL | null | undefined;
  /** The SearXNG server that `std.web_search` asks. It may have a private address. */
  readonly searxngUrl?: string | URL | undefined;
  /** Lets the web tools reach loopback and private addresses: all, or those of each listed `host` or `host:port`. */
  readonly allowPrivateNetwork?: boolean | readonly string[] | undefined;
  /** Turns on `std.file_write`. */
  readonly allowWrite?: boolean | undefined;
  /** Lets `std.http_request` use methods other than GET. */
  readonly allowPost?: boolean | undefined;
  /** Turns on `std.js_exec`. */
  readonly allowExec?: boolean | undefined;
  /** Gives the IP addresses of a host name, in place of the system's resolver. */
  readonly resolve?: ((hostname: string) => Promise<readonly string[]>) | undefined;
}

/** What a caller may pass to a tool beside its arguments. */
export interface ToolCallOptions {
  /** Stops the call. */
  readonly abortSignal?: AbortSignal | undefined;
}

/** A tool in the shape that the AI SDK takes. */
export interface StandardTool<Input, Output> {
  /** What the model is told about the tool. */
  readonly description: string;
  /** Its arguments. */
  readonly inputSchema: ZodType<Input>;
  /** Checks the arguments and runs the tool. */
  readonly execute: (args: Input, options?: ToolCallOptions) => Promise<Output>;
}

/** One result of `std.web_search`. */
export interface SearchResult {
  /** The title of the page. */
  title: string;
  /** Its address. */
  url: string;
  /** The excerpt that the search engine showed. */
  snippet: string;
}

/** One entry that `std.file_list` found. */
export interface FileEntry {
  /** Its path from the listed folder, with `/` between the parts. */
  name: string;
  /** Whether it is a folder. */
  is_dir: boolean;
  /** Its size in bytes, or 0 for a folder. */
  size: number;
}

/** The standard tools by name, each with its arguments and its result. */
export type StandardTools = {
  /** Evaluates arithmetic. A whole number too large for a JSON number is given as its digits. */
  "std.calculator": StandardTool<{ expression: string }, { result: number | string }>;
  /** Searches through a SearXNG server. */
  "std.web_search": StandardTool<
    { query: string; max_results?: number | undefined },
    { query: string; results: SearchResult[] }
  >;
  /** Gives the main text of a web page. */
  "std.fetch_page": StandardTool<
    { url: string; max_chars?: number | undefined; timeout_s?: number | undefined },
    { url: string; status_code: number; title: string; text: string; truncated: boolean }
  >;
  /** Sends an HTTP request. */
  "std.http_request": StandardTool<
    {
      url: string;
      method?: string | undefined;
      headers?: Record<string, string> | undefined;
      params?: Record<string, string | number | boolean | (string | number | boolean)[]> | undefined;
      body?: string | undefined;
      json_body?: unknown;
      timeout_s?: number | undefined;
    },
    { status_code: number; headers: Record<string, string>; text: string; url: string; truncated: boolean }
  >;
  /** Reads a text file. */
  "std.file_read": StandardTool<
    { path: string; max_bytes?: number | undefined },
    { path: string; content: string; truncated: boolean }
  >;
  /** Lists a folder. */
  "std.file_list": StandardTool<
    { path?: string | undefined; pattern?: string | undefined },
    { path: string; entries: FileEntry[]; truncated: boolean }
  >;
  /** Writes a text file. */
  "std.file_write": StandardTool<
    { path: string; content: string; append?: boolean | undefined },
    { path: string; bytes_written: number }
  >;
  /** Runs JavaScript in the sandbox. */
  "std.js_exec": StandardTool<
    { code: string; timeout_s?: number | undefined },
    { stdout: string; stderr: string; exit_code: number; timed_out: boolean; truncated: boolean }
  >;
};
