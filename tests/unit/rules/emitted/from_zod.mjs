// Prints schemas as zod emits them, with its own verdict on each sample.
//
//   npm install zod zod-to-json-schema && node from_zod.mjs > zod.jsonl
import * as z4 from "zod/v4";
import * as z3 from "zod/v3";
import { zodToJsonSchema } from "zod-to-json-schema";

function emit(description, schema, type, samples) {
  const tests = samples.map((data) => ({ data, valid: type.safeParse(data).success }));
  console.log(JSON.stringify({ description, schema, tests }));
}

function ticket(z) {
  const person = z.object({ email: z.string().email(), name: z.string().min(1) }).strict();
  const comment = z.lazy(() => z.object({ text: z.string(), replies: z.array(comment) }).strict());
  return z.object({
    author: person.describe("Who wrote it"),
    owner: person.nullable().optional(),
    level: z.enum(["low", "high"]).optional(),
    score: z.number().gt(0).lte(1).multipleOf(0.01).optional(),
    count: z.number().int().nonnegative().optional(),
    span: z.tuple([z.number(), z.string()]).rest(z.boolean()).optional(),
    labels: z.record(z.string().regex(/^[\w-.]+$/), z.number()).optional(),
    word: z.string().regex(/^[\u00e0-\u00ff\s]+$/).startsWith("é").optional(),
    event: z.discriminatedUnion("kind", [
      z.object({ kind: z.literal("open") }).strict(),
      z.object({ kind: z.literal("close"), why: z.string() }).strict(),
    ]).optional(),
    thread: comment.optional(),
  }).strict();
}

const author = { email: "ann@example.com", name: "Ann" };
const tickets = [
  {}, { owner: null, level: "low", score: 0.07, count: 3 }, { owner: author }, { owner: {} },
  { level: "mid" }, { score: 0 }, { score: 0.015 }, { count: 1.5 }, { extra: 1 },
  { span: [1, "a", true] }, { span: [1, "a", 2] }, { span: ["a", 1] },
  { labels: { "a-b.c": 1 } }, { labels: { "a b": 1 } }, { word: "é\u00a0à" }, { word: "éa" },
  { event: { kind: "close", why: "done" } }, { event: { kind: "close" } },
  { thread: { text: "a", replies: [{ text: "b", replies: [] }] } },
  { thread: { text: "a", replies: [{ text: 1, replies: [] }] } },
].map((change) => ({ author, ...change }));

for (const target of ["draft-2020-12", "draft-7"]) {
  const type = ticket(z4).meta({ id: "Ticket", title: "Ticket" });
  emit(`zod 4, ${target}`, z4.toJSONSchema(type, { target, reused: "ref" }), type, tickets);
  z4.globalRegistry.remove(type);
}
for (const target of ["jsonSchema7", "jsonSchema2019-09"]) {
  const type = ticket(z3);
  emit(`zod 3, ${target}`, zodToJsonSchema(type, { target, name: "Ticket" }), type, tickets);
}

const formats = {
  email: [z4.email(), "ann@example.com"],
  uuid: [z4.uuid(), "123e4567-e89b-42d3-a456-426614174000"],
  datetime: [z4.iso.datetime({ offset: true }), "2024-02-29T10:00:00+01:00"],
  date: [z4.iso.date(), "2024-02-29"],
  time: [z4.iso.time(), "10:00:00"],
  duration: [z4.iso.duration(), "P1DT2H"],
  ipv4: [z4.ipv4(), "192.0.2.1"],
  ipv6: [z4.ipv6(), "2001:db8::1"],
  cidr: [z4.cidrv4(), "192.0.2.0/24"],
  base64: [z4.base64(), "aGk="],
  emoji: [z4.emoji(), "😀"],
  phone: [z4.e164(), "+15555550100"],
  ulid: [z4.ulid(), "01ARZ3NDEKTSV4RRFFQ69G5FAV"],
  hostname: [z4.hostname(), "example.com"],
  template: [z4.templateLiteral([z4.number(), "px"]), "12px"],
};
for (const [name, [type, sample]] of Object.entries(formats))
  emit(`zod 4, ${name}`, z4.toJSONSchema(type), type, [sample, "not one!"]);
