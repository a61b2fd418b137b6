"""Several engines decide each trace once and whole, whatever fails."""

import shutil
import subprocess

import pytest
from peers import BUILD, Cable, wait_for
from traces import deal, make, request_of, span_of, spans_in, to_keep


def decisions(engines):
    return sum(engine.metric("tailwise_decisions_total") for engine in engines)


def test_the_store_delivers_as_jetstream_does(site):
    subprocess.run([BUILD / "nats_parity", site.server().url, site.home / "store"], check=True)


def test_spans_dealt_round_three_engines_are_decided_once_and_whole(site, size):
    server = site.server()
    engines = [site.engine(server.url, otlp={"idle_timeout": "4s"}) for _ in range(3)]
    traces = make(size)
    deal(traces, engines)
    site.settle(server, engines, to_keep(traces))
    assert decisions(engines) == size
    assert site.back_end.duplicates() == 0
    print("decided by each:", [decisions([engine]) for engine in engines])
    print("CPU seconds:", [round(one.cpu_seconds(), 1) for one in (server, *engines)])


def test_an_engine_that_is_cut_off_works_on_and_catches_up(site, size):
    server = site.server()
    cable = Cable(server)
    engines = [site.engine(url) for url in (server.url, server.url, cable.url)]
    traces, own = make(size), make(50, seed=2)
    deal(traces[: size // 3], engines)
    cable.cut()
    deal(traces[size // 3 : 2 * size // 3], engines)
    deal(own, engines[2:])
    wait_for("its own keeps", lambda: to_keep(own) <= site.back_end.received())
    wait_for("the others' drops", lambda: decisions(engines[:2]) > size // 3)
    assert engines[2].metric("tailwise_nats_lag") > 0
    engines[2].call("addr", "/readyz")
    assert "span requests" in engines[2].run("status")
    cable.mend()
    deal(traces[2 * size // 3 :], engines)
    site.settle(server, engines, to_keep(traces + own))
    assert {site.back_end.copies[span] for span in to_keep(own)} == {1}
    print("duplicate spans:", site.back_end.duplicates())


@pytest.mark.parametrize("judged", [False, True], ids=["policies", "judge"])
def test_the_others_finish_what_a_lost_engine_had_replicated(site, size, judged):
    server = site.server()
    engines = [site.engine(server.url, judged=judged) for _ in range(3)]
    traces = make(size // 20 if judged else size, text="mistaken")
    site.judge.seconds, site.back_end.is_down = 0.2, True
    deal(traces, engines[:1])
    wait_for("replication", lambda: not engines[0].metric('tailwise_nats_backlog{tailwise_kind="s'))
    wait_for("it to hold work", lambda: engines[0].metric("tailwise_queue_depth"))
    engines[0].kill()
    shutil.rmtree(engines[0].home / "store")
    site.judge.seconds, site.back_end.is_down = 0, False
    site.settle(server, engines[1:], spans_in(traces) if judged else to_keep(traces))
    print("duplicate spans:", site.back_end.duplicates())


def test_nats_stops_under_load_and_starts_again(site, size):
    server = site.server()
    engines = [site.engine(server.url, queue={"connect_timeout": "30s"}) for _ in range(3)]
    traces = make(size)
    deal(traces[: size // 3], engines)
    wait_for("decisions to begin", lambda: decisions(engines))
    server.stop()
    deal(traces[size // 3 : 2 * size // 3], engines)
    server.start()
    deal(traces[2 * size // 3 :], engines)
    site.settle(server, engines, to_keep(traces))
    print("duplicate spans:", site.back_end.duplicates())


def test_the_leader_of_a_cluster_is_killed(site, size):
    servers = site.cluster()
    queue = {"replicas": 3, "connect_timeout": "30s"}
    engines = [site.engine(",".join(one.url for one in servers), queue=queue) for _ in range(3)]
    traces = make(size)
    deal(traces[: size // 2], engines)
    wait_for("decisions to begin", lambda: decisions(engines))
    cluster = servers[0].api("STREAM.INFO.TAILWISE_SPANS")["cluster"]
    assert len(cluster["replicas"]) == 2
    (leader,) = (one for one in servers if one.home.name == cluster["leader"])
    leader.kill()
    servers.remove(leader)
    deal(traces[size // 2 :], engines)
    site.settle(servers[0], engines, to_keep(traces))
    print("duplicate spans:", site.back_end.duplicates())


def test_late_spans_at_another_engine_follow_a_keep_and_revise_a_drop(site):
    server = site.server()
    engines = [site.engine(server.url, otlp={"idle_timeout": "300ms"}) for _ in range(2)]
    kept, dropped = make(2)
    engines[0].send(request_of(kept + dropped))
    site.settle(server, engines, spans_in([kept]))
    for spans in kept, dropped:
        spans.append(span_of(spans[0].trace_id, 9, "late"))
    dropped[-1].status.code = 2
    engines[1].send(request_of([kept[0], kept[-1], dropped[-1]]))
    site.settle(server, engines, spans_in([kept, dropped]))
    assert site.back_end.duplicates() == 0
    assert decisions(engines) == 2
    assert sum(engine.metric("tailwise_revisions") for engine in engines) == 1


def test_a_trace_that_is_never_quiet_is_looked_at_after_max_wait(site):
    engine = site.engine(site.server().url, otlp={"idle_timeout": "1s", "max_wait": "2s"})
    (spans,) = make(1)
    engine.send(request_of(spans))

    def exported_while_busy():
        spans.append(span_of(spans[0].trace_id, len(spans), "more"))
        engine.send(request_of(spans[-1:]))
        return site.back_end.received()

    wait_for("an export", exported_while_busy)


def test_only_an_engine_that_has_caught_up_calls_a_run_unfinished(site):
    server = site.server()
    cable = Cable(server)
    cable.cut()
    timing = {"idle_timeout": "200ms", "root_wait": "500ms"}
    engine = site.engine(cable.url, judged=True, linked=False, otlp=timing)
    (whole,), (rootless,) = make(1, text="mistaken"), make(1, seed=2)
    engine.send(request_of(rootless[:-1]))
    wait_for("root_wait to pass", lambda: engine.metric("tailwise_nats_lag") > 1)
    engine.send(request_of(whole))
    wait_for("the whole run", lambda: spans_in([whole]) <= site.back_end.received())
    assert decisions([engine]) == 1
    cable.mend()
    site.settle(server, [engine], spans_in([whole, rootless[:-1]]))
    assert [line["rule"] for line in engine.lines("decision")] == ["above_threshold", "unfinished"]


def test_what_was_stored_while_cut_off_survives_a_kill_and_is_judged_once(site):
    server = site.server()
    cable = Cable(server)
    cable.cut()
    site.judge.is_down = True
    queue = {"redelivery_backoff": ["1h"]}
    engine = site.engine(cable.url, judged=True, linked=False, queue=queue)
    traces = make(20, text="mistaken")
    deal(traces, [engine])
    wait_for("the judge's queue", lambda: engine.metric("tailwise_queue_depth") == 20)
    engine.kill()
    cable.mend()
    engine.start()
    wait_for("replication", engine.has_replicated)
    engine.stop()
    site.judge.is_down = False
    engine.start()
    site.settle(server, [engine], spans_in(traces))
    assert len(site.judge.asked_at) == 20


def test_removing_the_url_leaves_nothing_behind(site):
    cable = Cable(site.server())
    engine = site.engine(cable.url, judged=True, queue={"connect_timeout": "1h"})
    cable.cut()
    traces = make(5, text="mistaken")
    deal(traces, [engine])
    engine.post({"trace_id": "a", "question": "Why?", "final_answer": "mistaken"})
    engine.stop()
    del engine.config["queue"]["url"]
    engine.start()
    wait_for("every trace", lambda: len(site.back_end.marked) == 6)


def test_old_spans_are_removed_but_not_undecided_ones(site):
    server = site.server()
    timing = {"idle_timeout": "200ms", "max_wait": "1s", "span_max_age": "3s"}
    engine = site.engine(server.url, otlp=timing | {"root_wait": "2s", "late_window": "1s"})
    traces = make(20)
    deal(traces, [engine])
    site.settle(server, [engine], to_keep(traces))
    wait_for("the spans to go", lambda: server.depth("SPANS") == 0)
