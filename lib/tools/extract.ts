/** Finds the main text of a web page. */
import { runInNewContext } from "node:vm";
import { Readability } from "@mozilla/readability";
import { compile } from "html-to-text";
import { DOMParser } from "linkedom/worker";

const MAX_MS_PER_METHOD = 5000;
const MIN_MAIN_CHARS = 500;
const SKIPPED = ["head", "title", "nav", "img", "svg", "template", "select", "button", "[hidden]"];

const convert: (html: string) => string = compile({
  wordwrap: false,
  selectors: [
    ...SKIPPED.map((selector) => ({ selector, format: "skip" })),
    ...[1, 2, 3, 4, 5, 6].map((n) => ({ selector: `h${n}`, options: { uppercase: false, leadingLineBreaks: 2 } })),
    { selector: "a", options: { ignoreHref: true } },
    { selector: "tr", format: "block", options: { leadingLineBreaks: 1, trailingLineBreaks: 1 } },
    ...["td", "th"].map((selector) => ({ selector, format: "inlineSurround", options: { prefix: "", suffix: " | " } })),
    ...["dt", "dd", "figcaption", "summary"].map((selector) => ({ selector, format: "block" })),
  ],
});

function toText(html: string): string {
  return convert(html).replace(/ \| ?$/gm, "").trim(); // The last cell of a row needs no separator.
}

/** Parsing and scoring take more than linear time on some markup, and only node:vm can interrupt running code. */
function within<T>(deadline: number, work: () => T): T | undefined {
  const timeout = Math.ceil(Math.min(MAX_MS_PER_METHOD, Math.max(1, deadline - performance.now())));
  try {
    return runInNewContext("work()", { work }, { timeout });
  } catch {
    return undefined;
  }
}

/** The title and main text of a page, or all of its text when no main part can be found by `deadline`. */
export function extractPage(html: string, deadline: number): { title: string; text: string } {
  let title = "";
  const article = within((performance.now() + deadline) / 2, () => {
    const document = new DOMParser().parseFromString(html, "text/html");
    title = document.querySelector("title")?.textContent.replace(/\s+/g, " ").trim() ?? "";
    // linkedom does not add the <body> that a page may leave out, and Readability would miss what is outside it.
    if (!/<body[\s>]/i.test(html)) return undefined;
    // Where the page marks its own main part, menus and dialogs outside it cannot be mistaken for it.
    const main = document.querySelector("main:not([hidden])");
    if (main?.textContent.trim().length > MIN_MAIN_CHARS) document.body.replaceChildren(main);
    const found = new Readability(document as never).parse();
    return { title: found?.title || title, text: toText(found?.content ?? "") };
  });
  if (article?.text) return article;
  const text = within(deadline, () => toText(html));
  if (text === undefined) throw new Error("The page's markup is too deep or too slow to read. Use std.http_request");
  return { title, text };
}
