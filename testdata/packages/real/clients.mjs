// deno-lint-ignore-file no-import-prefix -- these packages are not dependencies of the project
import process from "node:process";
import { lazy } from "@graphkeep/graphkeep/bundled-source";
import Anthropic from "npm:@anthropic-ai/sdk@1.25.0";
import axios from "npm:axios@1.23.0";
import OpenAI from "npm:openai@6.49.0";

const holding = (value) => () => value;
const messages = [{ role: "user", content: "hi" }];
const openai = lazy(() => new OpenAI());
await openai().chat.completions.create({ model: "m", messages });
const http = axios.create({ baseURL: process.env.OPENAI_BASE_URL });
http.interceptors.response.use(({ data }) => data.model);

export const refused = {
  OpenAI: [holding(new OpenAI()), /package openai.*OPENAI_API_KEY.*`lazy\(/],
  Anthropic: [holding(new Anthropic({ apiKey: "abc" })), /package @anthropic-ai\/sdk, and its property apiKey holds a key/],
  "axios with a key": [holding(axios.create({ headers: { Authorization: "Bearer abc1" } })), /package axios.*holds a key/],
};
export const faithful = {
  "a lazy client": async () => (await openai().chat.completions.create({ model: "m", messages })).choices,
  "an axios instance": () => http.post("/chat", { model: "m", messages }),
};
