/**
 * Open models write their reasoning between `<think>` tags, and many servers leave it in the text. The SDK's middleware
 * for this would also cut the tags out of an answer that quotes them.
 */
const [OPEN, CLOSE] = ["<think>", "</think>"];

/** A fenced block, to pass over, or reasoning that starts a line. Reasoning that is never closed runs to the end. */
const FENCE_OR_REASONING = /^[ \t]*(?:(`{3,})[^]*?(?:\1|$(?![^]))|<think>[^]*?(?:<\/think>\s*|$(?![^])))/gm;

/** The text without its reasoning. */
export function withoutReasoning(text: string): string {
  if (!text.includes("think>")) return text;
  const answer = afterUnopenedReasoning(text).replace(FENCE_OR_REASONING, (block, fence) => fence ? block : "");
  return answer === text ? text : answer.trimStart();
}

/** Some chat templates put the opening tag in the prompt, so that the reply has only the closing one. */
function afterUnopenedReasoning(text: string): string {
  const end = text.indexOf(CLOSE);
  if (end < 0 || text.lastIndexOf(OPEN, end) >= 0) return text;
  const [before, after] = [text.slice(0, end), text.slice(end + CLOSE.length)];
  const isInValue = /^\s*[{["]/.test(before) && before.replace(/\\./g, "").split('"').length % 2 === 0;
  const isInFence = before.split("```").length % 2 === 0;
  const isMentioned = /[ `'"(]$/.test(before) && /^[ `'").,]/.test(after);
  return isInValue || isInFence || isMentioned ? text : after;
}

type Write = (text: string) => void;

/** Sorts streamed text: a `<think>` block at its start goes to `onReasoning`, and the rest to `onText`. */
export function splitReasoning(onText: Write, onReasoning: Write): { write: Write; end(): void } {
  let place: "start" | "reasoning" | "between" | "text" = "start";
  let held = "";
  const pass = (to: Write, length = held.length): void => {
    if (length > 0) to(held.slice(0, length));
    held = held.slice(length);
  };
  function write(text: string): void {
    held += text;
    if (place === "reasoning") {
      const end = held.indexOf(CLOSE);
      // The last characters may be the start of the closing tag.
      const tail = held.lastIndexOf("<");
      if (end < 0) return pass(onReasoning, tail >= 0 && CLOSE.startsWith(held.slice(tail)) ? tail : held.length);
      pass(onReasoning, end);
      [place, held] = ["between", held.slice(CLOSE.length)];
    }
    if (place === "between") held = held.trimStart();
    if (place !== "text") {
      const start = held.trimStart();
      if (start.startsWith(OPEN)) {
        [place, held] = ["reasoning", ""];
        return write(start.slice(OPEN.length));
      }
      if (OPEN.startsWith(start)) return;
      place = "text";
    }
    pass(onText);
  }
  return { write, end: () => pass(place === "reasoning" ? onReasoning : onText) };
}
