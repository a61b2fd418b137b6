// What was said and done in a run: the conversation, the tool calls and the evidence.
import { el, line } from "./dom.js";
import { code, prose } from "./long_text.js";
import { field } from "./run_summary.js";
import { badge, disclosure, gradualList } from "./widgets.js";

/** @typedef {import("./run.js").Section} Section */

const FEW_CALLS = 3;

/** @param {Kept} kept @returns {Section} */
export function conversationSection({ run }) {
  const turns = run?.conversation ?? [];
  const prompt = run?.system_prompt;
  if (!turns.length && !prompt) return null;
  const body = [
    prompt &&
      el(
        "div",
        "box",
        disclosure([el("strong", {}, "System prompt"), line(prompt, "preview")], () =>
          prose(prompt, 3000),
        ),
      ),
    gradualList(
      "turns",
      turns,
      ({ role, content }) => field(role, prose(content), `turn ${role}`),
      8,
    ),
  ];
  return { title: "Conversation", count: turns.length || undefined, body };
}

/** @param {ToolCall} call */
const hasFailed = (call) => (call.status ?? "ok") !== "ok";

/** @param {ToolCall} call @param {number} index @param {boolean} open */
function toolCall(call, index, open) {
  const hasArgs = call.args !== undefined && call.args !== null;
  const heading = [
    el("span", "ordinal", String(index + 1)),
    line(call.name, "call-name"),
    line(hasArgs ? JSON.stringify(call.args) : "", "preview mono"),
    hasFailed(call) && badge(call.status ?? "", "bad"),
  ];
  const body = () =>
    el(
      "div",
      "call-parts",
      hasArgs && field("Arguments", code(call.args)),
      field(
        "Result",
        call.output ? code(call.output) : el("p", "absent", "Nothing was recorded."),
        hasFailed(call) ? "failed" : "",
      ),
    );
  return disclosure(heading, body, open);
}

/** A few calls are all open, and of many only the last that failed. @param {Kept} kept @returns {Section} */
export function toolCallsSection({ run }) {
  const calls = run?.tool_calls ?? [];
  if (!calls.length) return null;
  const lastFailed = calls.findLastIndex(hasFailed);
  const body = gradualList("box", calls, (call, i) =>
    toolCall(call, i, calls.length <= FEW_CALLS || i === lastFailed),
  );
  return { title: "Tool calls", count: calls.length, body };
}

/** What the tool calls do not show already. @param {Kept} kept @returns {Section} */
export function evidenceSection({ run }) {
  const outputs = new Set(run?.tool_calls?.map((call) => call.output));
  const texts = (run?.evidence ?? []).filter((text) => !outputs.has(text));
  if (!texts.length) return null;
  const body = gradualList("box", texts, (text, i) =>
    disclosure([el("span", "ordinal", String(i + 1)), line(text, "preview")], () =>
      prose(text, 3000),
    ),
  );
  return { title: "Evidence", count: texts.length, body };
}
