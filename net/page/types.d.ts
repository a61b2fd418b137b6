// What the API answers, as far as the page reads it. openapi.yaml describes each field.

type Mark = "failed" | "fine" | null;
type Child = Node | string | null | undefined | false | Child[];
type Attributes = Record<
  string,
  string | number | boolean | null | undefined | ((event: any) => void)
>;

/** One tab of the page. */
interface View {
  element: HTMLElement;
  /** Called once it is on the page, and whenever the URL changes. */
  update(params: URLSearchParams): void;
  keys?: Record<string, () => void>;
  /** Called every few seconds while it is visible. */
  tick?(): void;
}

interface KeptRow {
  id: number;
  trace_id: string;
  kept_at: string;
  agent: string;
  severity: number | null;
  rule: string;
  cause?: string;
  reason: string;
  question: string;
  mark: Mark;
}

interface FacetValue {
  value: string;
  count: number;
}

interface KeptList {
  total: number;
  stored: number;
  offset: number;
  limit: number;
  runs: KeptRow[];
  facets: Record<string, FacetValue[]>;
}

interface ToolCall {
  name: string;
  args?: unknown;
  status?: string;
  output?: string;
}

interface Run {
  question: string;
  final_answer: string;
  system_prompt?: string;
  conversation?: { role: string; content: string }[];
  tool_calls?: ToolCall[];
  evidence?: string[];
  model?: string;
  input_tokens?: number;
  output_tokens?: number;
  cost_usd?: number;
}

interface Span {
  span_id: string;
  name: string;
  kind: string | null;
  service: string;
  depth: number;
  start_ms: number;
  duration_ms: number;
  status: string;
  status_message?: string;
  attributes: Record<string, unknown>;
  events: { name: string; attributes: Record<string, unknown> }[];
  input_tokens?: number;
  output_tokens?: number;
}

interface Check {
  name: string;
  value: number;
  threshold: number | null;
  flagged: boolean;
}

interface Decision {
  agent?: string;
  rule: string;
  reason: string;
  cause?: string;
  severity?: number | null;
  model?: string;
  latency_ms?: number;
  input_tokens?: number;
  policies?: string[];
  rules?: { name: string; on_fail: string; reason: string }[];
  trimmed?: boolean;
  content_missing?: boolean;
  revised?: boolean;
  partial?: boolean;
}

interface Kept {
  id: number;
  trace_id: string;
  kept_at: string;
  mark: Mark;
  decision: Decision;
  checks: Check[];
  run: Run | null;
  slice: string | null;
  rebuilt: boolean;
  cut: boolean;
  duration_ms: number;
  span_count: number;
  spans: Span[];
  deliveries: { exporter: string; state: string; at?: string; error?: string }[];
}

interface PeerState {
  state: string;
  queued: number;
  awaiting_replay: number;
  last_ok_at: string | null;
  last_error: string | null;
  last_error_at: string | null;
}

interface NatsState {
  connected: boolean;
  problem: string | null;
  span_requests: number;
  messages: number;
  lag_seconds: number;
}

interface Status {
  nats?: NatsState;
  version: string;
  started_at: string;
  store: { used_bytes: number; max_bytes: number; problem: string | null };
  kept: number;
  totals: { spans: number; decided: number; kept: number; judge_tokens: number };
  judges: (PeerState & { agent: string; kind: string | null; model: string | null })[];
  exporters: (PeerState & { name: string; endpoint: string | null; built_in: boolean })[];
  precision: { agent: string; failed: number; fine: number }[];
}

interface Point {
  at: string;
  spans: number;
  decided: number;
  kept: number;
  judge_tokens: number;
  open_traces: number;
  queued_traces: number;
  queued_exports: number;
  disk_bytes: number;
}

interface Timeline {
  step_seconds: number;
  points: Point[];
}

interface Letter {
  stream: string;
  sequence: number;
  trace_id: string;
  stored_at: string;
  reason: string;
  error: string;
  exporter: string | null;
  replays_itself: boolean;
}

interface Letters {
  total: number;
  letters: Letter[];
}

interface Listeners {
  otlp_http: string;
  otlp_grpc: string;
  ingest_token_env: string;
}

interface JSON {
  rawJSON?(text: string): unknown;
}
