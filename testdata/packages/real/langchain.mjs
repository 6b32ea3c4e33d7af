// deno-lint-ignore-file no-import-prefix -- these packages are not dependencies of the project
import { AIMessage, HumanMessage } from "npm:@langchain/core@1.5.1/messages";
import { ChatPromptTemplate } from "npm:@langchain/core@1.5.1/prompts";
import { RunnableLambda } from "npm:@langchain/core@1.5.1/runnables";
import { tool } from "npm:@langchain/core@1.5.1/tools";
import { z } from "zod";

const shots = [new HumanMessage("hi"), new AIMessage({ content: "", tool_calls: [{ id: "1", name: "add", args: {} }] })];
const prompt = ChatPromptTemplate.fromMessages([["system", "You are {role}"], ...shots]);
const chain = RunnableLambda.from((role) => ({ role })).pipe(prompt);
const add = tool(({ a, b }) => String(a + b), { name: "add", description: "Adds", schema: z.object({ a: z.number(), b: z.number() }) });

export const faithful = {
  "a prompt, messages and a runnable": async () => [(await chain.invoke("kind")).messages, shots[0] instanceof HumanMessage],
  "a tool": async () => [await add.invoke({ a: 1, b: 2 }), await add.invoke({ a: "x" }).catch((error) => error.constructor.name)],
};
