/** Bundled source against real npm packages. It downloads them, so it has a task of its own: `deno task test:packages`. */
import { readdirSync } from "node:fs";
import { assertProgram, KEY } from "./judge.ts";

/** Answers as a model would, and says whether the right key came. */
async function answer(request) {
  const { model, messages } = await request.json();
  const hasKey = [request.headers.get("authorization"), request.headers.get("x-api-key")].some((key) => key?.endsWith(KEY));
  const message = { role: "assistant", content: JSON.stringify([model, messages, hasKey]) };
  const usage = { prompt_tokens: 1, completion_tokens: 1 };
  return Response.json({ id: "1", created: 1, model, usage, choices: [{ index: 0, finish_reason: "stop", message }] });
}

for (const file of readdirSync(new URL("real/", import.meta.url)).sort()) {
  for (const packages of ["bundle", "import"]) {
    Deno.test(`bundledSource({ packages: "${packages}" }) copies ${file}`, async () => {
      await using server = Deno.serve({ hostname: "127.0.0.1", port: 0, onListen() {} }, answer);
      await assertProgram(`real/${file}`, packages, { OPENAI_BASE_URL: `http://127.0.0.1:${server.addr.port}/v1` });
    });
  }
}
