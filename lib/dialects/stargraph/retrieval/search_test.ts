import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { DatabaseSync } from "node:sqlite";
import { testFolder } from "../../../../testdata/test_folder.ts";
import { openFolder } from "./stores.ts";
import { indexOf } from "./passage_index.ts";
import { searchStores } from "./search.ts";

const folderAt = (path: string) => ({ provider: "folder", path });
const sqliteAt = (path: string, tableName?: string) => ({ provider: "sqlite_doc", path, tableName });
const ids = async (stores, query, options = {}) =>
  (await searchStores([stores].flat(), query, { k: 5, ...options })).map(({ id }) => id);

function database(path: string) {
  const db = new DatabaseSync(path);
  db.exec(`PRAGMA journal_mode = WAL; CREATE TABLE documents
    (doc_id TEXT PRIMARY KEY, content BLOB NOT NULL, is_text INTEGER NOT NULL, metadata BLOB, created_at TEXT)`);
  const insert = db.prepare("INSERT INTO documents VALUES (?, ?, ?, '{}', '')");
  return { db, put: (id, content) => insert.run(id, Buffer.from(content), Number(typeof content === "string")) };
}

Deno.test("searchStores() ranks by the keywords of a question", async () => {
  using folder = testFolder({
    "a.md": "What is the way to the office? It is in the north, and how you get there is up to you.",
    "sub/b.txt": "Refunds take five days.",
    "c.md": "A refund, or a second refund, needs a receipt.",
    "holidays.md": "Thirty each year.",
  });
  const store = folderAt(folder.path());
  assert.deepEqual(await searchStores([store], "How many days is the refund?", { k: 5 }), [
    { id: "sub/b.txt", text: "Refunds take five days.", score: 1 / 61 },
    { id: "c.md", text: "A refund, or a second refund, needs a receipt.", score: 1 / 62 },
  ]);
  assert.deepEqual(await ids(store, "refund days", { k: 1 }), ["sub/b.txt"]);
  assert.deepEqual(await ids(store, "holiday", { scanLimit: 1 }), ["holidays.md"]);
  for (const query of ["zebra", "", "?!", "constructor __proto__"]) assert.deepEqual(await ids(store, query), []);
});

Deno.test("searchStores() finds words in any script", async () => {
  const cases = [
    ["我们的退款政策很简单，猫也可以。", "退款怎么办", "猫"],
    ["東京でコーヒーを飲むならDeno店へ", "ｺｰﾋｰ", "deno"],
    ["환불은 영수증이 필요합니다", "환불"],
    ["นโยบายการคืนเงิน", "คืนเงิน"],
    ["Политика ВОЗВРАТА", "возврата"],
    ["Die Straße zum Cafe\u0301", "STRASSE", "café", "cafe"],
    ["ΟΔΟΣ", "οδός"],
    ["كِتَاب جديد", "كتاب"],
    ["वापसी नीति", "नीति"],
  ];
  using folder = testFolder(Object.fromEntries(cases.map(([text], n) => [`${n}.txt`, text])));
  for (const [n, [, ...queries]] of cases.entries()) {
    for (const query of queries) assert.deepEqual(await ids(folderAt(folder.path()), query), [`${n}.txt`], query);
  }
});

Deno.test("searchStores() splits long documents and loses no word", async () => {
  const words = Array.from({ length: 3000 }, (_, n) => `w${n}`);
  using folder = testFolder({ "long.md": words.join(" "), "solid.md": `x${"𠮷".repeat(2000)}` });
  const search = (query) => searchStores([folderAt(folder.path())], query, { k: 50 });
  const all = await search("long");
  assert.deepEqual(new Set(all.flatMap(({ text }) => text.split(" "))), new Set(words));
  assert.deepEqual((await search("w2999")).map(({ id }) => id), [`long.md#${all.length}`]);
  const solid = await search("𠮷");
  assert.equal(solid.length, 3);
  for (const { text } of [...all, ...solid]) assert.ok(text.length <= 1500 && text.isWellFormed());
});

Deno.test("searchStores() reads files as people save them", async () => {
  const text = "Café\nhours";
  using folder = testFolder({
    "a.md": text,
    "b.MD": "\ufeffCafé\r\nhours\r\n",
    "c.txt": Buffer.from(`\ufeff${text}`, "utf16le"),
    "d.txt": Buffer.from(`\ufeff${text}`, "utf16le").swap16(),
    "._a.md": Buffer.from([0, 5, 255]),
  });
  const hits = await searchStores([folderAt(folder.path())], "café", { k: 9 });
  assert.deepEqual(hits.map((hit) => hit.text), [text, text, text, text]);
  Deno.writeFileSync(folder.path("old.txt"), Buffer.from(text, "latin1"));
  await assert.rejects(ids(folderAt(folder.path()), "café"), /old.txt is binary or not UTF-8. Save it as UTF-8 text/);
});

Deno.test("searchStores() stays inside the folder and tells what it left out", async () => {
  using folder = testFolder({ "in/z.md": "word", "in/.hidden/a.md": "word", "in/b.pdf": "word", "out/c.md": "word" });
  const links = { "file.md": "../out/c.md", folder: "../out", loop: ".", "again.md": "z.md" };
  for (const [name, target] of Object.entries(links)) Deno.symlinkSync(target, folder.path(`in/${name}`));
  const warnings = [];
  assert.deepEqual(await ids(folderAt(folder.path("in")), "word", { onWarning: (w) => warnings.push(w) }), ["z.md"]);
  assert.match(warnings.join(), /Not searched in .*: b.pdf, file.md, folder\./);
});

Deno.test("An index is reused until a file changes", async () => {
  using folder = testFolder({ "a.md": "apple" });
  const index = async () => indexOf(await openFolder(folder.path()));
  const [first, second] = await Promise.all([index(), index()]);
  assert.equal(first, second);
  assert.equal(await index(), first);
  const store = folderAt(folder.path());
  Deno.writeTextFileSync(folder.path("a.md"), "melons");
  Deno.writeTextFileSync(folder.path("b.md"), "apple");
  assert.deepEqual([await ids(store, "melon"), await ids(store, "apple")], [["a.md"], ["b.md"]]);
  Deno.removeSync(folder.path("b.md"));
  assert.deepEqual(await ids(store, "apple"), []);
});

Deno.test("searchStores() stops on an abort without harming another search", async () => {
  using folder = testFolder({ "a.md": Array.from({ length: 100_000 }, (_, n) => `w${n}`).join(" ") });
  const store = folderAt(folder.path());
  const [stopped, other] = await Promise.allSettled([
    ids(store, "w7", { signal: AbortSignal.timeout(15) }),
    ids(store, "w7"),
  ]);
  assert.deepEqual([stopped.reason.name, other.value], ["TimeoutError", ["a.md#1"]]);
});

Deno.test("searchStores() reads every row of a SQLite store, and changes nothing", async () => {
  using folder = testFolder();
  const path = folder.path("k b#?.db");
  const { db, put } = database(path);
  db.exec("BEGIN");
  for (let n = 0; n < 300; n++) put(`doc${n}`, `filler ${n === 299 ? "café" : ""}`);
  put("picture", [0xff, 0xd8, 0]);
  db.exec("COMMIT");
  assert.deepEqual(await ids(sqliteAt(path), "cafe"), ["doc299"]);
  put("late", "zebra");
  assert.deepEqual(await ids(sqliteAt(path), "zebra"), ["late"]);
  db.exec(`CREATE TABLE "my ""notes" (doc_id INTEGER, content TEXT); INSERT INTO "my ""notes" VALUES (7, 'zebra')`);
  db.close();
  const before = Deno.readFileSync(path);
  assert.deepEqual(await ids(sqliteAt(path, 'my "notes'), "zebra"), ["7"]);
  assert.deepEqual(Deno.readFileSync(path), before);
});

Deno.test("searchStores() merges stores by rank, and keeps namesakes apart", async () => {
  using folder = testFolder({
    "x/top.md": "tea tea",
    "x/both.md": "tea and some other things",
    "y/top.md": "tea tea tea",
    "y/both.md": "tea and some other things",
  });
  const [x, y] = [folder.path("x"), folder.path("y")];
  const hits = await searchStores([folderAt(x), folderAt(y)], "tea", { k: 5 });
  assert.deepEqual(hits.map(({ id, score }) => [id, score]), [
    ["both.md", 2 / 62],
    [`${x}:top.md`, 1 / 61],
    [`${y}:top.md`, 1 / 61],
  ]);
});

Deno.test("searchStores() says what is wrong with a store", async () => {
  using folder = testFolder({ "notes.md": "Not a database. ".repeat(20), "pdfs/a.pdf": "" });
  const { db } = database(folder.path("kb.db"));
  db.exec("CREATE TABLE other (a, b)");
  db.close();
  const cases = [
    [folderAt(folder.path("none")), /Cannot read the store .*none: It does not exist/],
    [sqliteAt(folder.path("none")), /Cannot read the store .*none: It does not exist/],
    [folderAt(folder.path("kb.db")), /use the provider sqlite_doc/],
    [sqliteAt(folder.path()), /use the provider folder/],
    [folderAt(folder.path("pdfs")), /no documents. Add files that end in .md/],
    [sqliteAt(folder.path("notes.md")), /Cannot read the store .*notes.md: file is not a database/],
    [sqliteAt(folder.path("kb.db"), "document"), /no table document; did you mean documents/],
    [sqliteAt(folder.path("kb.db"), "other"), /needs the columns doc_id and content; it has a, b/],
  ];
  for (const [store, message] of cases) await assert.rejects(ids(store, "x"), message);
});
