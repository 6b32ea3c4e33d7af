/** What Mermaid and SVG pictures share: their colours, and their texts, cut to fit one line. */
import type { DrawOptions } from "../types.ts";
import type { Arrow, Box } from "./scene.ts";

const MAX_NAME = 40;
const MAX_LABEL = 32;
const MAX_LABELS = 4;

/** Each stands out on a white page and on a near-black one. */
export const HUES = {
  model: "#6172f3",
  decision: "#d98a0b",
  person: "#e0569b",
  tool: "#0e9fbd",
  data: "#7d8899",
  loop: "#9b6bf2",
  taken: "#1fa35c",
  failed: "#e5484d",
  waiting: "#d98a0b",
} as const;

/** How a picture is to be drawn. */
export interface PictureStyle extends Pick<DrawOptions, "direction" | "theme"> {
  readonly title: string;
  readonly showsRun: boolean;
}

/** How a run fared at a box, as a key of `HUES`, or `idle` if it never came there. */
export function outcomeOf({ visits, status }: Box): "idle" | "failed" | "waiting" | "taken" {
  if (visits === 0) return "idle";
  return status === "failed" ? status : status === "paused" || status === "stopped" ? "waiting" : "taken";
}

/** Spaces for line breaks, and a visible stand-in for what XML forbids or what would reorder the text around it. */
export function oneLine(text: string, maxLength: number): string {
  // Most texts are short and plain, and splitting them into characters is slow.
  if (text.length <= maxLength && !/[^ -~·×]| {2}/.test(text)) return text;
  const characters = [...text.slice(0, maxLength * 4).replace(/\s+/g, " ")];
  const cut = characters.length > maxLength || text.length > maxLength * 4;
  return (cut ? `${characters.slice(0, maxLength - 1).join("").trimEnd()}…` : characters.join(""))
    .replace(/[\p{Cc}\p{Cs}\uFFFE\uFFFF\u202A-\u202E\u2066-\u2069]/gu, "\uFFFD");
}

export function nameOf(box: Box): string {
  return oneLine(box.name, MAX_NAME);
}

/** The caption, and how a run fared there unless it simply passed. */
export function captionOf({ caption, status = "done" }: Box): string {
  return oneLine(caption, 2 * MAX_NAME) + (status === "done" ? "" : ` · ${status}`);
}

export function linesOf({ labels, taken }: Arrow): string[] {
  if (labels.length === 0 && taken <= 1) return [];
  const lines = [...new Set(labels)].map((label) => oneLine(label, MAX_LABEL));
  if (lines.length > MAX_LABELS) lines.splice(MAX_LABELS - 1, Infinity, `and ${lines.length - MAX_LABELS + 1} more`);
  if (taken > 1) lines.push(`${lines.pop() ?? ""} ×${taken}`.trimStart());
  return lines;
}
