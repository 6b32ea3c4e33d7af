/** A scripted stand-in for a model's server: it calls the first tool that it is offered, then repeats the result. */
export function standInModel(): Deno.HttpServer<Deno.NetAddr> {
  return Deno.serve({ hostname: "127.0.0.1", port: 0, onListen() {} }, async (request) => {
    const { messages, tools } = await request.json();
    const call = { name: tools[0].function.name, arguments: JSON.stringify({ query: "refund" }) };
    const message = messages.at(-1).role === "tool"
      ? { content: messages.at(-1).content }
      : { tool_calls: [{ id: "1", type: "function", function: call }] };
    return Response.json({ choices: [{ message: { role: "assistant", ...message }, finish_reason: "stop" }] });
  });
}
