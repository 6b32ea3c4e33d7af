// Every URL and every resolver answer here leads to a server of this file, so a broken guard reaches nothing else.
import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { once } from "node:events";
import { createServer } from "node:http";
import { createServer as createTlsServer } from "node:https";
import { brotliCompressSync, deflateSync, gzipSync } from "node:zlib";
import { testFolder } from "../../testdata/test_folder.ts";
import { standardTools } from "./mod.ts";

async function serve(handle = (_request, response) => response.end("ok"), address = "127.0.0.1") {
  const seen = [];
  const server = createServer(async (request, response) => {
    const { method, url, headers } = request;
    seen.push({ method, url, headers, body: (await request.toArray()).join("") });
    handle(request, response);
  }).listen(0, address);
  await once(server, "listening");
  const { port } = server.address();
  const close = () => new Promise((done) => server.close(done).closeAllConnections());
  return { seen, port, host: `${address}:${port}`, url: `http://${address}:${port}`, [Symbol.asyncDispose]: close };
}

const replying = (body, headers = {}, status = 200) =>
  serve((_, response) => response.writeHead(status, headers).end(body));
const HTML = { "content-type": "text/html" };
const tools = (options = {}) => standardTools({ resolve: () => Promise.resolve(["127.0.0.1"]), ...options });
const open = tools({ allowPrivateNetwork: true, allowPost: true });
const request = open["std.http_request"].execute;
const fetchPage = open["std.fetch_page"].execute;
const PRIVATE = /private.*allowPrivateNetwork.*--allow-private-network/;

Deno.test("The web tools refuse a loopback address, however it is written", async () => {
  await using server = await serve();
  for (const name of ["std.fetch_page", "std.http_request"]) {
    for (const host of ["127.0.0.1", "localhost", "2130706433", "0x7f.1", "0177.0.0.1", "[::ffff:127.0.0.1]"]) {
      await assert.rejects(tools()[name].execute({ url: `http://${host}:${server.port}/` }), PRIVATE);
    }
    const mapped = tools({ resolve: () => Promise.resolve(["::ffff:127.0.0.1"]) });
    await assert.rejects(mapped[name].execute({ url: `http://localhost:${server.port}/` }), PRIVATE);
    await assert.rejects(open[name].execute({ url: import.meta.url }), /starts with http/);
  }
  assert.deepEqual(server.seen, []);
});

Deno.test("The web tools check the target of a redirect", async () => {
  await using inner = await serve();
  await using outer = await replying("", { location: inner.url }, 302);
  const { execute } = tools({ allowPrivateNetwork: [outer.host] })["std.fetch_page"];
  await assert.rejects(execute({ url: outer.url }), PRIVATE);
  assert.deepEqual([outer.seen.length, inner.seen.length], [1, 0]);

  await using toFile = await replying("", { location: import.meta.url }, 302);
  await assert.rejects(fetchPage({ url: toFile.url }), /target of a redirect/);
  await using loop = await replying("", { location: "/" }, 302);
  await assert.rejects(fetchPage({ url: loop.url }), /after 10 redirects/);
});

Deno.test("The web tools connect to the address that they checked", { ignore: Deno.build.os !== "linux" }, async () => {
  await using checked = await serve(undefined, "127.0.0.2");
  const rebound = createServer((_, response) => response.end("rebound")).listen(checked.port, "127.0.0.1");
  await once(rebound, "listening");
  try {
    let lookups = 0;
    const resolve = () => Promise.resolve([lookups++ === 0 ? "127.0.0.2" : "127.0.0.1"]);
    const { execute } = tools({ allowPrivateNetwork: ["localhost"], resolve })["std.http_request"];
    const { text } = await execute({ url: `http://localhost:${checked.port}/` });
    assert.deepEqual([text, lookups, checked.seen[0].headers.host], ["ok", 1, `localhost:${checked.port}`]);
  } finally {
    await new Promise((done) => rebound.close(done));
  }
});

Deno.test("The web tools check certificates, use no proxy and need --allow-net alone", async () => {
  using folder = testFolder();
  const run = (command, args, env = {}) => new Deno.Command(command, { args, env, cwd: folder.path() }).output();
  const certify = (args) => run("openssl", `req -x509 -newkey rsa:2048 -nodes ${args}`.split(" "));
  await certify("-subj /CN=authority -keyout ca.key -out ca");
  await certify(
    "-subj /CN=localhost -keyout key -out cert -CA ca -CAkey ca.key " +
      "-addext subjectAltName=DNS:localhost -addext basicConstraints=CA:FALSE",
  );
  const [key, cert] = ["key", "cert"].map((name) => Deno.readTextFileSync(folder.path(name)));
  const secure = createTlsServer({ key, cert }, (_, response) => response.end("secure")).listen(0, "127.0.0.1");
  await once(secure, "listening");
  await using plain = await serve();
  await using proxy = await serve();
  try {
    const urls = [plain.url, ...["localhost", "127.0.0.1"].map((host) => `https://${host}:${secure.address().port}`)];
    await assert.rejects(request({ url: urls[1] }), /Cannot reach .*certificate/);
    const source = `import { standardTools } from "${import.meta.resolve("./mod.ts")}";
      const tool = standardTools({ allowPrivateNetwork: true, resolve: async () => ["127.0.0.1"] })["std.fetch_page"];
      for (const url of Deno.args) console.log(await tool.execute({ url }).then((page) => page.text, String));`;
    const config = new URL("../../deno.json", import.meta.url).pathname;
    const flags = ["--allow-net", "--cached-only", "--cert=ca", `--config=${config}`];
    const env = { HTTP_PROXY: proxy.url, HTTPS_PROXY: proxy.url, NO_PROXY: "", no_proxy: "" };
    const main = `data:text/javascript;base64,${btoa(source)}`;
    const { stdout } = await run(Deno.execPath(), ["run", ...flags, main, ...urls], env);
    assert.match(new TextDecoder().decode(stdout), /^ok\nsecure\nError: Cannot reach .*does not match/);
    assert.deepEqual([plain.seen.length, proxy.seen.length], [1, 0]);
  } finally {
    await new Promise((done) => secure.close(done));
  }
});

Deno.test("std.http_request sends only GET unless allowed", async () => {
  await using server = await serve();
  const { execute } = tools({ allowPrivateNetwork: true })["std.http_request"];
  for (const args of [{ method: "POST" }, { method: "delete" }, { headers: { "X-HTTP-Method-Override": "PUT" } }]) {
    await assert.rejects(execute({ url: server.url, ...args }), /allowPost.*--allow-post/);
  }
  await assert.rejects(execute({ url: server.url, body: "x" }), /GET request has no body/);
  await assert.rejects(execute({ url: server.url, headers: { a: "1\r\nb: 2" } }), TypeError);
  await assert.rejects(request({ url: server.url, method: "PUT", body: "x", json_body: 1 }), /not both/);
  assert.deepEqual(server.seen, []);
});

Deno.test("std.http_request sends its arguments and gives any status as an answer", async () => {
  await using server = await replying("gone", { "X-Why": "moved" }, 404);
  const { headers, ...reply } = await request({
    url: `http://me:secret@${server.host}/a?sig=%7e+x`,
    method: "delete",
    params: { q: "a&b=é", n: [1, 2] },
    headers: { "X-Key": "k", Host: "other", "Content-Length": "1" },
    json_body: { a: "é" },
  });
  const path = "/a?sig=%7e+x&q=a%26b%3D%C3%A9&n=1&n=2";
  assert.deepEqual(reply, { status_code: 404, text: "gone", url: server.url + path, truncated: false });
  assert.equal(headers["x-why"], "moved");
  const [{ method, url, body, headers: sent }] = server.seen;
  assert.deepEqual(
    [method, url, body, sent.host, sent["x-key"], sent["content-type"], sent.authorization],
    ["DELETE", path, '{"a":"é"}', server.host, "k", "application/json", `Basic ${btoa("me:secret")}`],
  );
});

Deno.test("std.http_request keeps credentials within their origin", async () => {
  await using other = await serve();
  await using first = await serve((request, response) =>
    response.writeHead(request.url === "/" ? 307 : 303, { location: request.url === "/" ? "/b" : other.url }).end()
  );
  const headers = { Authorization: "a", Cookie: "c", "X-Api-Key": "k", Accept: "text/csv" };
  await request({ url: `http://me:secret@${first.host}`, method: "POST", body: "data", headers });
  const summary = ({ method, body, headers: h }) => [method, body, h.authorization, h.cookie, h["x-api-key"], h.accept];
  assert.deepEqual(summary(first.seen[1]), ["POST", "data", "a", "c", "k", "text/csv"]);
  assert.deepEqual(summary(other.seen[0]), ["GET", "", undefined, undefined, undefined, "text/csv"]);
});

Deno.test("The web tools decompress, and stop at their size limit", async () => {
  for (const [encoding, pack] of Object.entries({ gzip: gzipSync, deflate: deflateSync, br: brotliCompressSync })) {
    await using server = await replying(pack("héllo"), { "content-encoding": encoding });
    assert.equal((await request({ url: server.url })).text, "héllo");
    assert.equal((await request({ url: server.url, method: "HEAD" })).text, "");
  }
  const block = gzipSync(Buffer.alloc(10_000_000, "a"));
  await using endless = await serve((_, response) => {
    response.writeHead(200, { "content-encoding": "gzip" }).write(Buffer.concat(Array(100).fill(block)));
  });
  const { text, truncated } = await request({ url: endless.url, timeout_s: 10 });
  assert.deepEqual([text.length, truncated], [262_144, true]);
  await using corrupt = await replying("not gzip", { "content-encoding": "gzip" });
  await assert.rejects(request({ url: corrupt.url }), /Cannot read the reply/);
});

Deno.test("The web tools stop on time, on an abort and on a broken reply", async () => {
  await using stalled = await serve((_, response) => response.write("start"));
  await assert.rejects(request({ url: stalled.url, timeout_s: 0.1 }), /No complete answer .* within 0.1 s/);
  const silent = tools({ resolve: () => new Promise(() => {}) })["std.fetch_page"];
  await assert.rejects(silent.execute({ url: `http://localhost:${stalled.port}`, timeout_s: 0.1 }), /within 0.1 s/);

  const controller = new AbortController();
  await using aborting = await serve(() => controller.abort(new Error("Enough")));
  await assert.rejects(request({ url: aborting.url }, { abortSignal: controller.signal }), /Enough/);

  await using cut = await serve((_, response) => {
    response.writeHead(200, { "content-length": 100 }).write("half", () => response.destroy());
  });
  await assert.rejects(request({ url: cut.url }), /Cannot read the reply/);
});

Deno.test("std.fetch_page decodes by the mark, the header or the meta tag", async () => {
  const cases = [
    ["text/plain; charset=ISO-8859-1", Buffer.from([0x80, 0xe9]), "€é"],
    ['text/plain; charset="Shift_JIS"', Buffer.from([0x93, 0xfa, 0x96, 0x7b]), "日本"],
    ["text/html", Buffer.from('<meta charset="windows-1251"><p>\xe4\xe0', "latin1"), "да"],
    ["text/html; charset=utf-8", Buffer.from("\ufeff<p>é", "utf16le"), "é"],
    ["text/html; charset=nonsense", Buffer.from("<p>é"), "é"],
  ];
  for (const [type, bytes, text] of cases) {
    await using server = await replying(bytes, { "content-type": type });
    assert.equal((await fetchPage({ url: server.url })).text, text);
  }
});

Deno.test("std.fetch_page gives the main text", async () => {
  const paragraph = "Tides rise and fall twice a day, pulled by the moon, and sailors plan around them. ".repeat(5)
    .trim();
  await using server = await replying(
    `<!doctype html><html><head><title>Tides &amp; moons</title><style>p { color: red }</style></head><body>
    <div class="sidebar"><a href="/">Home</a> <a href="/shop">Shop</a></div><script>track()</script>
    <article><p>${paragraph}</p><h2>Heights</h2><p>${paragraph}</p>
    <table><tr><th>Port</th><th>Metres</th></tr><tr><td>North</td><td>4</td></tr></table></article>
    <footer>Copyright</footer></body></html>`,
    HTML,
  );
  assert.deepEqual(await fetchPage({ url: server.url }), {
    url: `${server.url}/`,
    status_code: 200,
    title: "Tides & moons",
    text: `${paragraph}\n\nHeights\n\n${paragraph}\n\nPort | Metres\nNorth | 4`,
    truncated: false,
  });
  const { text, truncated } = await fetchPage({ url: server.url, max_chars: 5 });
  assert.deepEqual([text, truncated], ["Tides", true]);
});

Deno.test("std.fetch_page reads bare markup, and refuses what it cannot read in time", async () => {
  await using bare = await replying("<title>Lost</title><h1>Not found</h1>Try again", HTML, 404);
  const { status_code, title, text } = await fetchPage({ url: bare.url });
  assert.deepEqual([status_code, title, text], [404, "Lost", "Not found\n\nTry again"]);
  await using pdf = await replying("%PDF", { "content-type": "application/pdf" });
  await assert.rejects(fetchPage({ url: pdf.url }), /application\/pdf, which is not text/);
  await using deep = await replying(`<body>${"<div>".repeat(900_000)}`, HTML);
  await assert.rejects(fetchPage({ url: deep.url, timeout_s: 1 }), /too deep or too slow|within 1 s/);
});

Deno.test("std.web_search asks the named SearXNG server, page by page", async () => {
  await using server = await serve((request, response) => {
    const first = (Number(new URLSearchParams(request.url).get("pageno")) - 1) * 9;
    const results = Array.from(
      { length: 10 },
      (_, n) => ({ title: "T", url: `u${first + n}`, content: n ? "C" : null }),
    );
    response.end(JSON.stringify({ results, unresponsive_engines: [["slow", "timeout"]] }));
  });
  const { execute } = tools({ searxngUrl: `${server.url}/searx/` })["std.web_search"];
  assert.deepEqual(await execute({ query: "a&b !! é", max_results: 2 }), {
    query: "a&b !! é",
    results: [{ title: "T", url: "u0", snippet: "" }, { title: "T", url: "u1", snippet: "C" }],
  });
  assert.deepEqual(server.seen.map(({ url }) => url), [
    "/searx/search?q=a%26b+%22%21%21%22+%C3%A9&format=json&pageno=1",
  ]);
  const { results } = await execute({ query: "x", max_results: 99 });
  assert.deepEqual(results.map(({ url }) => url), Array.from({ length: 25 }, (_, n) => `u${n}`));
  const others = tools({ searxngUrl: server.url });
  await assert.rejects(others["std.fetch_page"].execute({ url: server.url }), PRIVATE);
});

Deno.test("std.web_search says what is wrong with the server", async () => {
  const search = (searxngUrl) => tools({ searxngUrl })["std.web_search"].execute({ query: "x" });
  await assert.rejects(search(undefined), /needs a SearXNG server.*searxngUrl.*--searxng-url/);
  assert.throws(() => search("localhost:1"), /must start with http/);
  await using inner = await serve();
  const cases = [
    [["", {}, 403], /Add json to search.formats/],
    [["", {}, 429], /limiting requests/],
    [["<html>"], /did not answer as SearXNG does/],
    [['{"results":[],"unresponsive_engines":[["one","CAPTCHA"]]}'], /engines failed: one: CAPTCHA/],
    [["", { location: inner.url }, 302], PRIVATE],
  ];
  for (const [reply, message] of cases) {
    await using server = await replying(...reply);
    await assert.rejects(search(server.url), message);
  }
  await using empty = await replying('{"results":[]}');
  assert.deepEqual((await search(empty.url)).results, []);
});
