// deno-lint-ignore-file no-import-prefix -- these packages are not dependencies of the project
import Handlebars from "npm:handlebars@4.7.10";
import { marked } from "npm:marked@18.4.5";
import nunjucks from "npm:nunjucks@3.2.4";

Handlebars.registerHelper("shout", (text) => text.toUpperCase());
const greet = Handlebars.compile("Hi {{shout name}}");
marked.use({ breaks: true });
const list = nunjucks.compile("{{ names | join(', ') }}", nunjucks.configure({ autoescape: false }));

export const faithful = {
  handlebars: () => greet({ name: "ada" }),
  marked: () => marked.parse("a\nb"),
  nunjucks: () => [list.render({ names: ["<a>", "b"] }), nunjucks.renderString("{{ a }}", { a: "<" })],
};
