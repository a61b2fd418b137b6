// How to connect an agent, for an engine that has seen none.
import { el } from "./dom.js";
import { counted } from "./format.js";
import { card, copyButton, notice } from "./widgets.js";

/** A listener on every interface is reached by the name that this page was. @param {string} address */
const urlOf = (address) =>
  `http://${address.replace(/^(0\.0\.0\.0|\[::\])?(?=:\d+$)/, location.hostname)}`;

/** @param {string} title @param {string} text @param {(string | false)[]} lines */
function recipe(title, text, lines) {
  const commands = lines.filter(Boolean).join("\n");
  return card(
    title,
    copyButton(commands, "the commands"),
    el("div", "card-body", el("p", "muted", text), el("pre", "code", commands)),
  );
}

/** @param {Listeners} listeners @param {number} spans that have come so far */
export function connectGuide({ otlp_http, otlp_grpc, ingest_token_env: variable }, spans) {
  const waiting = spans
    ? `${counted(spans, "span")} received. A run is judged once its trace is complete.`
    : "No traces have arrived yet. This page updates when they do.";
  return el(
    "div",
    "connect",
    notice("inbox", "Connect an agent", el("p", {}, waiting)),
    (otlp_http || otlp_grpc) &&
      recipe("With OpenTelemetry", "Set these where your instrumented agent runs.", [
        `export OTEL_EXPORTER_OTLP_ENDPOINT=${urlOf(otlp_http || otlp_grpc)}`,
        `export OTEL_EXPORTER_OTLP_PROTOCOL=${otlp_http ? "http/protobuf" : "grpc"}`,
        variable && `export OTEL_EXPORTER_OTLP_HEADERS="Authorization=Bearer%20$${variable}"`,
      ]),
    recipe("With plain JSON", "Post a whole run. This one ignores a failed tool call.", [
      `curl ${location.origin}/v1/traces \\`,
      variable && `  -H "Authorization: Bearer $${variable}" \\`,
      `  -d '{"agent": "support-bot", "question": "Please refund order 1042.",`,
      `       "tool_calls": [{"name": "refund", "status": "error", "output": "Error: timed out"}],`,
      `       "final_answer": "I have refunded 39.90 to your card."}'`,
    ]),
  );
}
