// The real binary on a temporary store and free loopback ports, and a browser to look at it.
// Whatever a function starts ends with the test that it is given.
import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { setTimeout as pause } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { installed } from "./packages.js";

export const BINARY =
  process.env.TAILWISE ?? fileURLToPath(new URL("../../build/tailwise", import.meta.url));
export const KEEP_ALL = { policy: { random_floor: 1 } };
const DEADLINE_MS = 30000;

/** Waits until `probe` gives something true, and returns that. */
export async function until(what, probe) {
  for (const end = Date.now() + DEADLINE_MS; Date.now() < end; await pause(25)) {
    const found = await probe();
    if (found) return found;
  }
  assert.fail(`timed out waiting for ${what}`);
}

/** `end` asks the process to stop. */
function launch(t, commandIn, end) {
  const dir = mkdtempSync(join(tmpdir(), "tailwise-browser-"));
  const options = { cwd: dir, env: { PATH: process.env.PATH, HOME: dir, TMPDIR: dir } };
  const [program, ...args] = commandIn(dir);
  const child = spawn(program, args, options);
  const exited = once(child, "exit");
  let output = "";
  for (const stream of [child.stdout, child.stderr])
    stream.on("data", (bytes) => (output += bytes));
  async function stop() {
    if (child.exitCode === null && child.signalCode === null) end(child);
    return (await exited)[0];
  }
  t.after(async () => {
    await stop();
    rmSync(dir, { recursive: true });
  });
  const printed = (pattern) =>
    until(pattern, () => {
      assert.equal(child.exitCode, null, output);
      return pattern.exec(output)?.[0];
    });
  return { dir, options, printed, stop };
}

const LINK = /http:\/\/\S+#token=[\w-]+(?=\s)/;

/** `tailwise demo` on a terminal. */
export async function startDemo(t) {
  const onTerminal = () => ["script", "-qefc", `exec '${BINARY}' demo`, "/dev/null"];
  const demo = launch(t, onTerminal, (child) => child.stdin.write("\x03"));
  return { ...demo, link: await demo.printed(LINK) };
}

/** Returns its URL. `answer` is given each request's body. */
async function serve(t, answer) {
  const server = createServer(async (request, response) => answer(await text(request), response));
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.after(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${server.address().port}`;
}

/** Settings for a model judge that gives these probabilities, and 0.1 to other questions. */
export async function startJudge(t, probabilities) {
  const answerTo = ([id, { type, criteria }]) => [
    id,
    type === "choice"
      ? { type, choice: Object.keys(criteria)[1], probabilities: { [Object.keys(criteria)[1]]: 1 } }
      : { type, noul: probabilities[id] ?? 0.1 },
  ];
  const url = await serve(t, (body, response) => {
    const answers = Object.entries(JSON.parse(body || "{}").questions ?? {}).map(answerTo);
    response.end(JSON.stringify({ model: "scripted", answers: Object.fromEntries(answers) }));
  });
  return { scorer: { kind: "kev", endpoint: `${url}/v1/systemone` } };
}

/** An OTLP back end that answers with its `status`, and counts what it accepts. */
async function startBackEnd(t) {
  const backEnd = { status: 200, accepted: 0 };
  const url = await serve(t, (_body, response) => {
    if (backEnd.status === 200) backEnd.accepted++;
    response.writeHead(backEnd.status, { "Content-Type": "application/x-protobuf" }).end();
  });
  return Object.assign(backEnd, { url: `${url}/v1/traces` });
}

export async function startEngine(t, settings = {}) {
  const backEnd = await startBackEnd(t);
  const config = {
    server: { addr: "127.0.0.1:0" },
    otlp: { http_addr: "127.0.0.1:0", grpc_addr: "127.0.0.1:0", idle_timeout: "200ms" },
    queue: { store_dir: "store" },
    exporters: [{ name: "back-end", endpoint: backEnd.url }],
    ...settings,
  };
  function command(dir) {
    writeFileSync(join(dir, "config.yaml"), JSON.stringify(config));
    return [BINARY, "-config", "config.yaml"];
  }
  const engine = launch(t, command, (child) => child.kill());
  const started = JSON.parse(await engine.printed(/.*"tailwise starting".*\n/));
  const run = (...args) =>
    String(execFileSync(BINARY, [...args, "-config", "config.yaml"], engine.options));
  async function post(url, body) {
    const headers = { "Content-Type": "application/json" };
    const response = await fetch(url, { method: "POST", headers, body: JSON.stringify(body) });
    assert.ok(response.ok, await response.text());
  }
  return {
    ...engine,
    backEnd,
    run,
    link: LINK.exec(run("console"))[0],
    otlpAddress: started.otlp_http_addr,
    score: (body) => post(`http://${started.addr}/v1/traces:score`, body),
    sendSpans: (spans) =>
      post(`http://${started.otlp_http_addr}/v1/traces`, {
        resourceSpans: [{ scopeSpans: [{ spans }] }],
      }),
  };
}

/** A script error, a breach of the security policy or a request to another host fails the test. */
export async function openPage(t, link, options = {}) {
  const browser = await installed("playwright-core").chromium.launch({
    executablePath: "/usr/bin/chromium",
  });
  const page = await browser.newPage({ viewport: { width: 1360, height: 860 }, ...options });
  const faults = [];
  page.setDefaultTimeout(DEADLINE_MS);
  page.on("pageerror", (error) => faults.push(error.stack));
  page.on(
    "console",
    (message) => /Content Security|Trusted/.test(message.text()) && faults.push(message.text()),
  );
  page.on(
    "request",
    (request) =>
      new URL(request.url()).origin === new URL(link).origin || faults.push(request.url()),
  );
  t.after(async () => {
    await browser.close();
    // A hook that throws would keep the later ones from ending their processes.
    if (faults.length) process.exitCode = 1;
    for (const fault of faults) console.error(`fault in the page: ${fault}`);
  });
  await page.goto(link);
  return page;
}
