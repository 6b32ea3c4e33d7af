// deno-lint-ignore-file no-import-prefix -- these packages are not dependencies of the project
import dayjs from "npm:dayjs@1.11.23";
import "npm:dayjs@1.11.23/locale/de.js";
import utc from "npm:dayjs@1.11.23/plugin/utc.js";
import Decimal from "npm:decimal.js@10.6.0";
import { enableMapSet, produce } from "npm:immer@11.2.26";
import { DateTime, Settings } from "npm:luxon@3.7.2";
import moment from "npm:moment@2.31.0";

for (const plugin of [utc]) dayjs.extend(plugin);
dayjs.locale("de");
const Money = Decimal.set({ precision: 3 }), rate = new Money(10), start = dayjs.utc(0);
if (rate) Settings.defaultZone = "Asia/Tokyo";
const opened = DateTime.fromMillis(0);
enableMapSet();
const add = produce((draft) => void draft.add(2));

export const faithful = {
  dayjs: () => start.add(2, "month").format("MMMM"),
  "decimal.js": () => rate.div(3).toString(),
  luxon: () => [opened.toISO(), DateTime.fromMillis(1).toISO()],
  immer: () => [...add(new Set([1]))],
  "a locale that moment requires when it runs": () => moment.utc(0).locale("fr").format("MMMM"),
};
