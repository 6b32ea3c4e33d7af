import process, { env } from "node:process";
const COLOUR = "CHATTY_COLOUR";
let topics = process.env.CHATTY_TOPICS;

export function enable(next) { topics = process.env.CHATTY_TOPICS = next; }
export function setLevel(level) { env.CHATTY_LEVEL = level; }
export function setColour(colour) { process.env[COLOUR] = colour; }
export function mute() { Deno.env.set("CHATTY_MUTED", "1"); }
export function forChild() { const env = { ...process.env }; env.NO_COLOR = ""; return env; }
export const report = () => [topics, env.CHATTY_LEVEL, env[COLOUR], env.CHATTY_MUTED, env.CHATTY_HOME];
