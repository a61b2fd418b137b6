// Traces that would be markup, commands or a burden, if the page let them.
import assert from "node:assert/strict";
import { test } from "node:test";
import { KEEP_ALL, openPage, startEngine, until } from "./rig.js";

const MARKUP = `<img src=x onerror="document.title='owned'"><script>alert(1)</script>`;
const HOSTILE = `${MARKUP} \x1b[31mred\x07\x9b \u202egpj.exe \u2067שלום`;
const SHOWN = `${MARKUP} ␛[31mred␇‹U+009B› ‹U+202E›gpj.exe ‹U+2067›שלום`;
const ACTIVE = /[^\P{Cc}\t\n]|[\u202a-\u202e\u2066-\u2069]/u;

function spanOf(n, parent, name, attributes = {}) {
  const id = (number) => number.toString(16).padStart(16, "0");
  const nanos = (ms) => `${Date.parse("2026-01-01") + ms}000000`;
  return {
    traceId: "ab".repeat(16),
    spanId: id(n),
    parentSpanId: parent ? id(parent) : "",
    name,
    startTimeUnixNano: nanos(n),
    endTimeUnixNano: nanos(parent ? n + 5 : 20000),
    attributes: Object.entries(attributes).map(([key, stringValue]) => ({
      key,
      value: { stringValue },
    })),
  };
}

const rootSpan = (name, text) =>
  spanOf(1, 0, name, {
    "openinference.span.kind": "AGENT",
    "input.value": text,
    "output.value": text,
    [name]: name,
  });

async function openAll(page) {
  await page.locator("details").evaluateAll((all) => all.forEach((each) => (each.open = true)));
  await until("every body", () =>
    page.evaluate(() =>
      [...document.querySelectorAll("details")].every((each) => each.children.length > 1),
    ),
  );
}

async function assertOnlyText(page) {
  assert.equal(await page.locator("main img, main script").count(), 0);
  assert.doesNotMatch(await page.locator("body").textContent(), ACTIVE);
  assert.match(await page.title(), /tailwise/);
}

test("HTML, terminal escapes and right-to-left text stay text", async (t) => {
  const engine = await startEngine(t, KEEP_ALL);
  engine.backEnd.status = 400;
  await engine.score({
    trace_id: HOSTILE,
    agent: HOSTILE,
    question: HOSTILE,
    final_answer: HOSTILE,
    system_prompt: HOSTILE,
    conversation: [{ role: "user", content: HOSTILE }],
    tool_calls: [{ name: HOSTILE, args: { [HOSTILE]: HOSTILE }, status: HOSTILE, output: HOSTILE }],
    evidence: [HOSTILE],
  });
  await engine.sendSpans([rootSpan(HOSTILE, HOSTILE)]);
  await until("both runs", () => JSON.parse(engine.run("kept", "ls", "-json")).total === 2);
  const page = await openPage(t, engine.link);

  for (const i of [0, 1]) {
    const row = page.locator("a.run-row").nth(i);
    await row.click();
    await page.locator(".question").waitFor();
    assert.equal(await page.locator(".question .prose").textContent(), SHOWN);
    assert.equal(await page.locator(".answer .prose").textContent(), SHOWN);
    await openAll(page);
    await assertOnlyText(page);
    await page.getByRole("button", { name: "Failed" }).click();
    await row.getByText("failed", { exact: true }).waitFor();
    await page.keyboard.press("Escape");
  }
  for (const [key, text] of [
    ["2", "Precision by agent"],
    ["3", "Replay all"],
  ]) {
    await page.keyboard.press(key);
    await page.getByText(text).waitFor();
    assert.ok((await page.locator("main").textContent()).includes(MARKUP));
    await assertOnlyText(page);
  }
});

test("JSON keeps every digit, and the order of its keys", async (t) => {
  const engine = await startEngine(t, KEEP_ALL);
  const body = `{"question":"?","final_answer":"","tool_calls":[{"name":"get","args":{"id":12345678901234567891},"output":"{\\"2\\":[],\\"1\\":1.50}"}]}`;
  await fetch(new URL("/v1/traces:score", engine.link), { method: "POST", body });
  const page = await openPage(t, engine.link);
  await page.locator("a.run-row").click();
  await page.locator(".call-parts").waitFor();
  assert.deepEqual(await page.locator(".call-parts pre").allTextContents(), [
    '{\n  "id": 12345678901234567891\n}',
    '{\n  "2": [],\n  "1": 1.50\n}',
  ]);
});

test("a 1 MB field and 10,000 spans are laid out a part at a time", async (t) => {
  const engine = await startEngine(t, KEEP_ALL);
  const numbers = JSON.stringify(Array.from({ length: 200000 }, (_, i) => i));
  const tool = (n) =>
    spanOf(n, n % 50 ? n - 1 : 1, `step ${n}`, {
      "openinference.span.kind": "TOOL",
      "output.value": n === 2 ? numbers : "done",
    });
  await engine.sendSpans([
    rootSpan("agent", "word ".repeat(200000)),
    ...Array.from({ length: 9999 }, (_, i) => tool(i + 2)),
  ]);
  const page = await openPage(t, engine.link);
  await page.locator("a.run-row").click();
  await page.locator(".question").waitFor();
  await openAll(page);
  const size = () =>
    page.evaluate(() => [document.querySelectorAll("*").length, document.body.textContent.length]);
  const [nodes, characters] = await size();
  assert.ok(nodes < 10000 && characters < 100000, `${nodes} nodes, ${characters} characters`);
  assert.match(
    await page.getByRole("region", { name: "Spans" }).locator("h2").innerText(),
    /10,000/,
  );

  await page.locator(".question").getByRole("button", { name: "Show more" }).click();
  const added = (await size())[1] - characters;
  assert.ok(added > 10000 && added < 100000, `${added} more characters`);
});
