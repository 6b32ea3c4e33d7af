// deno-lint-ignore-file no-import-prefix -- these packages are not dependencies of the project
import process from "node:process";
import { createOpenAI } from "npm:@ai-sdk/openai@4";
import { generateText, tool } from "ai";
import { z } from "zod";

const openai = createOpenAI({ baseURL: process.env.OPENAI_BASE_URL });
const tools = { weather: tool({ inputSchema: z.object({ city: z.string().describe("Where") }), execute: ({ city }) => city }) };
const keyed = createOpenAI({ apiKey: "abc" }).chat("m");

export const refused = { "a model with a key": [() => keyed, /package @ai-sdk\/openai, and its property apiKey holds a key/] };
export const faithful = {
  "a provider and a tool": async () => (await generateText({ model: openai.chat("m"), tools, prompt: "hi" })).text,
};
