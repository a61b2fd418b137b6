"""Random traces and policy sets, clear of the differences that docs/policies.md lists."""

WORDS = ["alpha", "beta", "Beta", "/health", "/api/healthz", "a.b", "naïve", ""]
PATTERNS = ["^a", "health", "(?i)^beta$", r"a\.b", r"^\w+$", "ï", "z$"]
NUMBERS = [-7, -1, 1, 2, 5, 400, 404, 500, 2**53 + 1]
NO_LIMIT = 10**9


def any_value(value):
    if isinstance(value, list):
        return {"arrayValue": {"values": [any_value(item) for item in value]}}
    if isinstance(value, dict):
        return {"kvlistValue": {"values": key_values(value)}}
    names = {bool: "boolValue", int: "intValue", float: "doubleValue", str: "stringValue"}
    return {names[type(value)]: str(value) if type(value) is int else value}


def key_values(mapping):
    return [{"key": key, "value": any_value(value)} for key, value in mapping.items()]


def attributes(rng, chance):
    word, number = rng.choice(WORDS), rng.choice(NUMBERS)
    candidates = {
        "word": rng.choice(WORDS),
        "number": rng.choice(NUMBERS),
        "flag": rng.random() < 0.5,
        "mixed": rng.choice([word, number, 0.25, 2.0, True, [word, 5], {"inner": word}]),
    }
    return key_values({key: value for key, value in candidates.items() if rng.random() < chance})


def span(rng, trace_id):
    start = 1_790_000_000_000_000_000 + rng.randrange(3) * 50_000_000
    return {
        "traceId": trace_id,
        "spanId": rng.randbytes(8).hex(),
        "name": rng.choice(WORDS),
        "kind": rng.randrange(6),
        "flags": rng.choice([0, 0, 256, 257]),
        "traceState": rng.choice(["", "", "team=alpha", "x=1,team=beta", "x=alpha"]),
        "startTimeUnixNano": str(start),
        "endTimeUnixNano": str(start + rng.randrange(4) * 50_000_000 + rng.choice([0, 999_999])),
        "status": {"code": rng.choice([0, 0, 0, 1, 2]), "message": rng.choice(WORDS)},
        "attributes": attributes(rng, 0.4),
        "events": [
            {"name": rng.choice(WORDS), "attributes": attributes(rng, 0.4)}
            for _ in range(rng.choice([0, 0, 1, 2]))
        ],
    }


def request(rng, trace_count):
    """One request, in which each trace's spans are scattered over several resources."""
    groups = [[] for _ in range(trace_count // 2)]
    for _ in range(trace_count):
        trace_id = rng.randbytes(16).hex()
        spans = [span(rng, trace_id) for _ in range(rng.randint(1, 4))]
        for child in spans[1:]:
            child["parentSpanId"] = spans[0]["spanId"]
        for one in spans:
            rng.choice(groups).append(one)
    return {
        "resourceSpans": [
            {
                "resource": {"attributes": attributes(rng, 0.1)},
                "scopeSpans": [{"scope": {"name": rng.choice(WORDS)}, "spans": spans}],
            }
            for spans in groups
        ]
    }


def quoted(text):
    return '"' + text.replace("\\", "\\\\") + '"'


def ottl_term(rng, context):
    own = rng.choice(["", context + "."])
    span_prefix = own if context == "span" else "span."
    owner = rng.choice([own, own, span_prefix, "resource."])
    key = rng.choice(["word", "number", "flag", "mixed", "absent"])
    attribute = f'{owner}attributes["{key}"]'
    operator = rng.choice(["==", "==", "!=", "<", "<=", ">", ">="])
    word = quoted(rng.choice(WORDS))
    literal = rng.choice([word, str(rng.choice(NUMBERS)), "0.25", "2.0", "true", "false", "nil"])
    text_path = rng.choice(
        [own + "name", span_prefix + "status.message", "instrumentation_scope.name"]
    )
    return rng.choice(
        [
            f"{attribute} {operator} {literal}",
            f"{attribute} {operator} {literal}",
            f"{text_path} {operator} {word}",
            f'{owner}attributes["mixed"]["inner"] {operator} {word}',
            f'{owner}attributes["mixed"][{rng.randrange(3)}] {operator} {literal}',
            f"{span_prefix}status.code {operator} STATUS_CODE_{rng.choice(['OK', 'ERROR'])}",
            f"{span_prefix}kind {operator} SPAN_KIND_{rng.choice(['SERVER', 'CONSUMER'])}",
            f'{span_prefix}kind.string == "{rng.choice(["Client", "Unspecified"])}"',
            f'{span_prefix}parent_span_id.string {operator} "0000000000000000"',
            f"IsMatch({text_path}, {quoted(rng.choice(PATTERNS))})",
            f'IsMatch({owner}attributes["{rng.choice(["word", "number", "flag"])}"], "^[4at]")',
            f"Len({attribute}) {operator} {rng.randrange(6)}",
            f"Len({span_prefix}{rng.choice(['attributes', 'events'])}) {operator} 2",
        ]
    )


def ottl(rng, context, depth=2):
    if depth == 0 or rng.random() < 0.3:
        return rng.choice(["", "", "not "]) + ottl_term(rng, context)
    joiner = rng.choice([" and ", " and ", " or "])
    joined = joiner.join(ottl(rng, context, depth - 1) for _ in range(2))
    return rng.choice(["{}", "({})", "not ({})"]).format(joined)


def leaf(rng):
    low, high = sorted(rng.sample(NUMBERS, 2))
    bounds = rng.choice([{"min_value": low}, {"max_value": high}])
    if rng.random() < 0.3:
        bounds = {"min_value": low, "max_value": high}
    invert = {"invert_match": rng.random() < 0.3}
    text = {"key": rng.choice(["word", "mixed"]), **invert}
    context = rng.choice(["span", "span", "spanevent"])
    error_mode = rng.choice([{}, {"error_mode": "ignore"}, {"error_mode": "silent"}])
    condition = ("ottl_condition", {**error_mode, context: [ottl(rng, context)]})
    return rng.choice(
        [
            ("latency", {"threshold_ms": rng.choice([0, 50, 100, 150, 200])}),
            ("status_code", {"status_codes": rng.sample(["OK", "ERROR", "UNSET"], 1)}),
            ("span_count", {"min_spans": rng.randint(1, 3), "max_spans": rng.choice([0, 3])}),
            ("trace_state", {"key": "team", "values": rng.sample(["alpha", "beta"], 1)}),
            ("trace_flags", None),
            (
                "probabilistic",
                {"sampling_percentage": rng.uniform(0, 60), "hash_salt": rng.choice(WORDS)},
            ),
            ("numeric_attribute", {"key": "number", **bounds, **invert}),
            ("boolean_attribute", {"key": "flag", "value": rng.random() < 0.5, **invert}),
            ("string_attribute", {"values": rng.sample(WORDS, 2), **text}),
            (
                "string_attribute",
                {"values": rng.sample(PATTERNS, 2), "enabled_regex_matching": True, **text},
            ),
            rng.choice(
                [
                    ("always_sample", None),
                    ("rate_limiting", {"spans_per_second": NO_LIMIT}),
                    ("bytes_limiting", {"bytes_per_second": NO_LIMIT}),
                ]
            ),
            *[condition] * 5,
        ]
    )


def named(rng, kind, block):
    return {"name": rng.randbytes(4).hex() + "p", "type": kind, **({kind: block} if block else {})}


def negation(rng):
    return "not", {"not_sub_policy": named(rng, *leaf(rng))}


def several(rng, *makers):
    return [named(rng, *rng.choice(makers)(rng)) for _ in range(rng.randint(1, 2))]


def conjunction(rng):
    return "and", {"and_sub_policy": several(rng, leaf, leaf, negation)}


def composite(rng):
    children = several(rng, leaf, conjunction)
    return "composite", {"max_total_spans_per_second": NO_LIMIT, "composite_sub_policy": children}


def policy_set(rng):
    policies = several(rng, leaf, leaf, leaf, negation, conjunction, composite)
    if rng.random() < 0.3:
        policies.append(named(rng, "drop", {"drop_sub_policy": several(rng, leaf, negation)}))
    return {"policies": policies, "sample_on_first_match": rng.random() < 0.5}
