"""Figures for docs/scaling.md. They are printed; only the work's outcome is asserted."""

import pytest
from peers import wait_for
from traces import SPANS, make, request_of, to_keep


def judged_per_second(site, server, engine_count, runs):
    prefix = {"prefix": f"of{engine_count}"}
    engines = [site.engine(server.url, judged=True, queue=prefix) for _ in range(engine_count)]
    site.judge.asked_at.clear()
    for number in range(runs):
        engines[0].post({"trace_id": f"t{number}", "question": "Why?", "final_answer": "So."})
    wait_for("the judge", lambda: len(site.judge.asked_at) >= runs)
    wait_for("decisions", lambda: sum(len(one.lines("decision")) for one in engines) == runs)
    # The middle half, when every worker has work.
    return runs / 2 / (site.judge.asked_at[3 * runs // 4] - site.judge.asked_at[runs // 4])


def test_three_engines_with_a_slow_judge(site, size):
    server, runs = site.server(), max(size // 20, 160)
    site.judge.seconds = 0.2
    one, three = (judged_per_second(site, server, n, n * runs) for n in (1, 3))
    print(f"traces a second: {one:.1f} by one engine, {three:.1f} by three, {three / one:.2f}x")


@pytest.mark.parametrize("shared", [False, True], ids=["alone", "shared"])
def test_cpu_for_each_span(site, size, shared):
    server = site.server()
    engine = site.engine(server.url if shared else "", linked=shared)
    traces = make(size, text="".join(f"{number * 7919:x} " for number in range(460)))
    bodies = [request_of(sum(traces[at : at + 85], [])) for at in range(0, size, 85)]
    before = engine.cpu_seconds(), server.cpu_seconds()
    for body in bodies:
        engine.send(body)
    wait_for("decisions", lambda: engine.metric("tailwise_decisions_total") == size)
    wait_for("exports", lambda: site.back_end.received() == to_keep(traces))
    own, its = (
        (process.cpu_seconds() - start) / size / SPANS * 1e6
        for process, start in zip((engine, server), before, strict=True)
    )
    span_bytes = sum(map(len, bodies)) // (size * SPANS)
    print(f"CPU for each span of {span_bytes} bytes: engine {own:.1f} us, server {its:.1f} us")
