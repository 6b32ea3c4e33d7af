import legacy from "./node_modules/legacy/index.cjs";
import * as style from "./node_modules/style/index.mjs";
import { Text } from "./node_modules/style/index.mjs";

Text.zone = "Asia/Tokyo";
for (const name of ["bold"]) style.use(name, (text) => text.toUpperCase());
export const kept = ((library) => library.configure({ width: 80 }))(style);
if (kept) Object.assign(kept, { indent: 4 }).marks.push("_");
delete kept.old;
function init() {
  const { prototype } = Text, { show } = prototype;
  prototype.show = function () { return `<${show.call(this)}>`; };
  style.theme.paint("red");
  style.listen(() => "heard");
  [{ yes: "ja" }].forEach(legacy.teach);
}
init();
class Heading {}
style.notes().set(Heading, "large");
style.table.widths[1] = 40;
style.table.link.pathname = "/fonts";
style.has("warm", "CACHED_WORD");

export const faithful = {
  "set-up in odd places": () => [style.report(), style.defaults, new Text("a").show(), style.theme.colour, legacy.say("yes"), style.notes().get(Heading), style.table],
};
