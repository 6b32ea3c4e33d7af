import { defineNodeType } from "@graphkeep/graphkeep";

export const shoutNode = defineNodeType({
  type: "shout",
  run: ({ state }) => ({ delta: { loud: state.word.toUpperCase() } }),
});

export const count = (state) => ({ letters: state.loud.length });
