/** Names and labels, made fit for one line of a picture. */
import type { Arrow, Box } from "./scene.ts";

const MAX_NAME = 40;
const MAX_LABEL = 32;
const MAX_LABELS = 4;

/** Spaces for line breaks, and a visible stand-in for what XML forbids or what would reorder the text around it. */
export function oneLine(text: string, longest: number): string {
  const characters = [...text.slice(0, longest * 4).replace(/\s+/g, " ")];
  const cut = characters.length > longest || text.length > longest * 4;
  return (cut ? `${characters.slice(0, longest - 1).join("").trimEnd()}…` : characters.join(""))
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
  const lines = [...new Set(labels)].map((label) => oneLine(label, MAX_LABEL));
  if (lines.length > MAX_LABELS) lines.splice(MAX_LABELS - 1, Infinity, `and ${lines.length - MAX_LABELS + 1} more`);
  if (taken > 1) lines.push(`${lines.pop() ?? ""} ×${taken}`.trimStart());
  return lines;
}

/** An estimate for Helvetica and its look-alikes, since no font can be measured here. */
export function widthOf(text: string, size: number): number {
  let ems = 0;
  for (const character of text) {
    if (/[ijl.,:;'|!·]/.test(character)) ems += 0.27;
    else if (/[ftrI ()[\]{}/\\"`-]/.test(character)) ems += 0.34;
    else if (/[mwMW@%…]/.test(character)) ems += 0.9;
    else if (/[\p{Lu}&]/u.test(character)) ems += 0.72;
    else if (character < "\u0300") ems += 0.57;
    else if (character < "\u2E80" && !/\p{Extended_Pictographic}/u.test(character)) {
      ems += /\p{M}/u.test(character) ? 0 : 0.64;
    } else ems += 1.15;
  }
  return ems * size;
}
