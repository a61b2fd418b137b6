// Makes docs/review.png from the demo's own sample runs: node --test tests/browser/screenshot.js
import { test } from "node:test";
import { fileURLToPath } from "node:url";
import { openPage, startDemo } from "./rig.js";

test("docs/review.png", async (t) => {
  const page = await openPage(t, (await startDemo(t)).link, {
    viewport: { width: 1240, height: 830 },
  });
  await page.locator("a.run-row", { hasText: "kettle" }).click();
  await page.locator(".question").waitFor();
  await page.screenshot({ path: fileURLToPath(new URL("../../docs/review.png", import.meta.url)) });
});
