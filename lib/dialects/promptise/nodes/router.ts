import { z } from "zod";
import type { NodeContext, NodeOutcome } from "../../../graph/context.ts";
import { type BaseSettings, defineNodeType, type NodeType } from "../../../graph/node.ts";
import { setting } from "../../../graph/setting.ts";
import { askModel } from "../../../model/ask.ts";
import { shorten } from "../../../model/messages.ts";
import { labelIn } from "../../../model/parse.ts";
import { modelOverride } from "../../../nodes/settings.ts";
import { conversationOf, renderParts, section, withSystem } from "./conversation.ts";
import type { RouterSettings } from "./settings.gen.ts";
import { promptPart } from "./shared_settings.ts";

/** Has the model pick one of several labelled routes. */
export const routerNode: NodeType<RouterSettings> = defineNodeType({
  type: "router",
  summary: "Has the model pick one of several labelled routes",
  routesByOutput: true,
  settings: {
    routes: z.record(z.string(), setting.target()).default({}).describe("The node for each label"),
    contextBlocks: z.array(promptPart).default([]).describe("Further parts of the prompt"),
    modelOverride,
  },
  family: "decision",
  routing: (_, { choices }) => choices.length > 0 ? { otherwise: "default_next" } : {},
  review({ settings: { routes }, path }, warn) {
    if (Object.keys(routes).length === 0) {
      warn("unrouted", path, ["The router has nothing to choose from", "Add routes"]);
    }
  },
  run: runRouter,
});

async function runRouter(context: NodeContext<RouterSettings & BaseSettings>): Promise<NodeOutcome> {
  const { instructions, contextBlocks, routes, modelOverride, defaultNext } = context.settings;
  const labels = Object.keys(routes);
  if (labels.length === 0) throw new Error("The node has nothing to choose from. Add routes");
  const system = [
    instructions || "Decide which route suits the conversation best.",
    ...await renderParts(contextBlocks, context.state),
    section("Reply with one of these labels, and nothing else", labels),
  ];
  const messages = withSystem(system, conversationOf(context).messages);
  const { text } = await askModel(context, { messages, model: modelOverride });
  const route = labelIn(text, labels, { inSentence: true });
  if (route !== undefined) return { output: { route }, next: routes[route] };
  if (defaultNext !== null) return { output: { route: null }, next: defaultNext };
  const reply = JSON.stringify(shorten(text, 200));
  throw new Error(`The reply ${reply} does not name one of ${labels.join(", ")}. Set default_next for such replies`);
}
