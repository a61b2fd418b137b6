// A reviewer's way through the page.
import assert from "node:assert/strict";
import { execSync } from "node:child_process";
import { readFileSync, readdirSync } from "node:fs";
import { test } from "node:test";
import { installed } from "./packages.js";
import { KEEP_ALL, openPage, startDemo, startEngine, startJudge, until } from "./rig.js";

const runOf = (n) => ({
  trace_id: `run-${n}`,
  agent: "bot",
  question: `Question ${n}?`,
  final_answer: "Yes.",
});
const query = (page) => Object.fromEntries(new URL(page.url()).searchParams);
const rows = (page) => page.locator("a.run-row");
const awaitRows = (page, count) =>
  until(`${count} rows`, async () => (await rows(page).count()) === count);
const awaitQuestion = (page, text) => page.locator(".question").getByText(text).waitFor();

test("from the demo's link to filtering, opening, marking and exporting", async (t) => {
  const demo = await startDemo(t);
  const page = await openPage(t, demo.link);
  await rows(page).first().waitFor();
  assert.doesNotMatch(page.url(), /token/);
  const severities = (await rows(page).locator(".severity").allTextContents()).map(Number);
  assert.ok(severities.length > 2);
  assert.deepEqual(
    severities,
    severities.toSorted((a, b) => b - a),
  );

  await page.getByLabel("agent", { exact: true }).selectOption("support-bot");
  await page.keyboard.press("/");
  await page.keyboard.type("kettle");
  await awaitRows(page, 1);
  assert.deepEqual(query(page), { agent: "support-bot", q: "kettle" });
  await page.reload();
  await awaitRows(page, 1);
  assert.equal(await page.getByRole("searchbox").inputValue(), "kettle");

  await page.keyboard.press("j");
  await page.keyboard.press("Enter");
  await awaitQuestion(page, "arrived cracked");
  assert.match(await page.locator(".answer").innerText(), /I have refunded 39.90/);
  assert.match(
    await page.getByRole("region", { name: "Tool calls" }).innerText(),
    /\n {2}"amount": "39.90"\n[^]*timed out/,
  );
  for (const name of ["Spans", "Checks", "Tokens and cost"])
    assert.ok(await page.getByRole("region", { name }).isVisible(), name);

  await page.getByRole("button", { name: "Clear" }).click();
  await awaitRows(page, severities.length);
  const questions = await page.locator(".row-question").allTextContents();
  await rows(page).first().click();
  for (const [i, key] of ["f", "g"].entries()) {
    await awaitQuestion(page, questions[i]);
    await page.keyboard.press(key);
  }
  await awaitQuestion(page, questions[2]);
  await page.keyboard.press("u");
  await awaitQuestion(page, questions[1]);
  assert.deepEqual((await page.locator(".row-mark").allTextContents()).slice(0, 3), [
    "failed",
    "",
    "",
  ]);
  await page.keyboard.press("g");
  await awaitQuestion(page, questions[2]);

  await page.getByRole("link", { name: "Marks" }).click();
  await page.locator(".figures").getByText("50%").waitFor();
  const [download] = await Promise.all([
    page.waitForEvent("download"),
    page.getByRole("button", { name: "Export labels" }).click(),
  ]);
  const labelled = readFileSync(await download.path(), "utf8")
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
  assert.deepEqual(Object.fromEntries(labelled.map((run) => [run.question, run.label])), {
    [questions[0]]: "failed",
    [questions[1]]: "succeeded",
  });

  assert.equal(await demo.stop(), 0);
  assert.deepEqual(readdirSync(demo.dir), []);
  await page.getByRole("link", { name: "Review", exact: true }).click();
  await page.getByText("The engine does not answer").waitFor();
});

test("a new engine shows how to connect, and a refused export is replayed", async (t) => {
  const engine = await startEngine(t, { policy: { random_floor: 0 } });
  const page = await openPage(t, engine.link);
  await page.getByText(`OTEL_EXPORTER_OTLP_ENDPOINT=http://${engine.otlpAddress}`).waitFor();

  engine.backEnd.status = 400;
  execSync(await page.locator("pre", { hasText: "curl" }).innerText(), {
    ...engine.options,
    stdio: "pipe",
  });
  await awaitRows(page, 1);
  await page.keyboard.press("3");
  const replay = page.getByRole("button", { name: "Replay", exact: true });
  await replay.waitFor();
  engine.backEnd.status = 200;
  await replay.click();
  await page.getByText("1 dead letter queued again").waitFor();
  await until("the export", () => engine.backEnd.accepted === 1);
  await replay.waitFor({ state: "detached" });
});

test("a model judge's answers stand against their thresholds, beside what it saw", async (t) => {
  const engine = await startEngine(t, await startJudge(t, { answer_wrong: 0.9 }));
  await engine.score(runOf(1));
  const page = await openPage(t, engine.link.replace("#", "?flag=answer_wrong#"));
  await rows(page).click();
  assert.match(
    await page.locator(".check.flagged", { hasText: "answer wrong" }).innerText(),
    /0.90 ≥ 0.50/,
  );
  assert.match(await page.locator(".check", { hasText: "unsupported" }).innerText(), /0.10/);
  assert.match(
    await page.getByRole("region", { name: "What the judge saw" }).innerText(),
    /Question 1\?/,
  );
});

test("marking through the unmarked runs skips none at a page's end", async (t) => {
  const engine = await startEngine(t, KEEP_ALL);
  for (let n = 1; n <= 53; n++) await engine.score(runOf(n));
  const page = await openPage(t, engine.link.replace("#", "?mark=none&sort=newest#"));
  await page.getByText("1–50 of 53 runs").waitFor();
  await rows(page).nth(48).click();
  for (const n of [5, 4, 3, 2, 1]) {
    await awaitQuestion(page, `Question ${n}?`);
    await page.keyboard.press("f");
  }
  await page.getByText("That was the last run").waitFor();
});

test("without the right token the page asks for it", async (t) => {
  const engine = await startEngine(t);
  const page = await openPage(t, `${engine.link}x`);
  await page.getByText("That token is not this engine’s").waitFor();
  await page.getByLabel("Sign-in link or admin token").fill(engine.link);
  await page.keyboard.press("Enter");
  await page.getByText("Connect an agent").waitFor();
  await page.getByRole("button", { name: "Sign out" }).click();
  await page.reload();
  await page.getByText("Sign in to review runs").waitFor();
});

test("/docs reads the description as a YAML library does, and shows all of it", async (t) => {
  const engine = await startEngine(t);
  const page = await openPage(t, new URL("/docs", engine.link).href);
  const text = await (await fetch(new URL("/openapi.yaml", engine.link))).text();
  const spec = installed("yaml").parse(text);
  assert.deepEqual(
    await page.evaluate(async (yaml) => (await import("/page/yaml.js")).parseYaml(yaml), text),
    spec,
  );

  const count = Object.values(spec.paths).flatMap(Object.keys).length;
  await until("every route", async () => (await page.locator("summary").count()) === count);
  await page.locator("details").evaluateAll((all) => all.forEach((each) => (each.open = true)));
  await until(
    "their responses",
    async () => (await page.getByRole("heading", { name: "Responses" }).count()) === count,
  );
});
