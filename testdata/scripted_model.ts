/** A model in this process, for tests that make too many runs to start a server for each. */

/**
 * `reply` gets each request's messages, and gives text or a list of tool calls as `[name, args]`. It goes by the
 * request alone, so one model serves any number of runs. `seen` holds the messages of each request.
 */
export function scriptedModel(reply) {
  const seen = [];
  function doGenerate({ prompt }) {
    seen.push(prompt);
    const said = typeof reply === "function" ? reply(prompt) : reply;
    const toCall = ([toolName, args = {}], index) => (
      { type: "tool-call", toolCallId: `call_${prompt.length}_${index}`, toolName, input: JSON.stringify(args) }
    );
    const isText = typeof said === "string";
    return Promise.resolve({
      content: isText ? [{ type: "text", text: said }] : said.map(toCall),
      finishReason: { unified: isText ? "stop" : "tool-calls" },
      usage: { inputTokens: { total: 1 }, outputTokens: { total: 1 } },
      warnings: [],
    });
  }
  return { seen, specificationVersion: "v3", provider: "test", modelId: "test", supportedUrls: {}, doGenerate };
}

/** Makes these calls, and answers once it has their results. */
export function callingModel(...calls) {
  return scriptedModel((prompt) => prompt.at(-1).role === "tool" || calls.length === 0 ? "Done" : calls);
}
