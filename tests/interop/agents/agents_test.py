"""Real agents run against the scripted model, and `tailwise inspect` must tell what happened."""

import json
import os
import shutil
import subprocess
import sys
from fnmatch import fnmatch
from pathlib import Path

import pytest
import scenarios
from peer import Peer

HERE = Path(__file__).parent
ROOT = HERE.parents[2]
CAPTURE = "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"
LATEST = {"OTEL_SEMCONV_STABILITY_OPT_IN": "gen_ai_latest_experimental"}
EVERY = " ".join(scenarios.SCENARIOS)

# By name: the function in frameworks.py, its environment, and its scenarios.
SET_UPS = {
    "smolagents-code": ("smolagents_code", {}, "correct toolerror crash"),
    "smolagents-tools": ("smolagents_tools", {}, "correct toolerror crash"),
    "langgraph": ("langgraph", {}, EVERY),
    "agents": ("openai_agents", {}, EVERY),
    "pydantic": ("pydantic_ai", {}, "correct toolerror crash maxsteps multiturn"),
    "otel-logs": ("otel_openai", {CAPTURE: "true"}, "correct toolerror crash multiturn"),
    "otel-spans": ("otel_openai", LATEST | {CAPTURE: "span_only"}, "correct"),
    "otel-events": ("otel_openai", LATEST | {CAPTURE: "event_only"}, "toolerror"),
}
# What the requests lack, wholly or partly. smolagents buries the instructions in a prompt of its
# own, and never sends the agent span of a run that throws.
NOT_CARRIED = {
    "otel-*": ["agent", "cached_input_tokens"],
    "smolagents-*": ["system_prompt", "cached_input_tokens"],
    "smolagents-*-crash": ["agent"],
    "agents-toolerror": ["tool_calls[1].output"],
    "langgraph-longchat": ["system_prompt"],
}
CASES = [(name, scenario) for name, set_up in SET_UPS.items() for scenario in set_up[2].split()]


def run_agent(set_up, scenario, folder):
    """Returns the files of the OTLP requests. Nothing is inherited that could name another host."""
    framework, variables, _ = SET_UPS[set_up]
    with Peer(scenarios.SCENARIOS[scenario], folder) as peer:
        environment = variables | {
            "HOME": str(folder),
            "OPENAI_BASE_URL": f"{peer.url}/v1",
            "OPENAI_API_KEY": "unused",
            "OTEL_EXPORTER_OTLP_ENDPOINT": peer.url,
            "OTEL_SERVICE_NAME": scenarios.SERVICE,
            "OTEL_BSP_MAX_EXPORT_BATCH_SIZE": "4",
            "LANGSMITH_TRACING": "false",
            "HF_HUB_OFFLINE": "1",
            "HF_HUB_DISABLE_TELEMETRY": "1",
            "PYTHONDONTWRITEBYTECODE": "1",
        }
        command = [sys.executable, HERE / "frameworks.py", framework, scenario]
        agent = subprocess.run(
            command, env=environment, capture_output=True, text=True, timeout=300
        )
        peer.shutdown()
    assert (agent.returncode == 0) == bool(peer.scenario.answer), agent.stderr
    assert peer.step >= len(peer.scenario.steps), agent.stderr
    return peer.files


def expected_run(set_up, scenario):
    expected = scenarios.expected(scenarios.SCENARIOS[scenario])
    for pattern, fields in NOT_CARRIED.items():
        if fnmatch(f"{set_up}-{scenario}", pattern):
            expected["not_carried"] += fields
    if set_up.startswith("smolagents") and (answer := expected["final_answer"]):
        call = {"name": "final_answer", "args": {"answer": answer}, "output": answer}
        step = {"status": "ok", "agent": scenarios.AGENT, "step": expected["model_calls"]}
        expected["tool_calls"].append(call | step)
    return expected


def record(name, files, expected):
    folder = ROOT / "tests/fixtures/otlp" / name
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    for file in files:
        shutil.copy(file, folder)
    (folder / "expected.json").write_text(json.dumps(expected, indent=1, ensure_ascii=False) + "\n")


def comparable_calls(calls, expected):
    """Parallel calls may start in either order, and frameworks add words to a thrown message."""
    hides_failure = any(field.endswith("].output") for field in expected["not_carried"])
    return sorted(
        (
            call["name"],
            json.dumps(call["args"], sort_keys=True),
            call["status"],
            call["output"]
            if call["status"] == "ok"
            else hides_failure or scenarios.OUTAGE in call["output"],
        )
        for call in calls
    )


@pytest.mark.parametrize(("set_up", "scenario"), CASES)
def test_run_reads_as_it_happened(set_up, scenario, tmp_path):
    files = run_agent(set_up, scenario, tmp_path)
    expected = expected_run(set_up, scenario)
    if os.environ.get("RECORD"):
        record(f"python-{set_up}-{scenario}", files, expected)

    command = [ROOT / "build/tailwise", "inspect", *files]
    lines = subprocess.run(command, env={}, capture_output=True, check=True).stdout.splitlines()
    (run,) = map(json.loads, lines)
    for field in set(run) & set(expected) - {"tool_calls", "model_calls", *expected["not_carried"]}:
        assert run[field] == expected[field], field
    assert run["model_calls"] == expected["model_calls"] + expected["failed_model_calls"]
    assert comparable_calls(run["tool_calls"], expected) == comparable_calls(
        expected["tool_calls"], expected
    )
    assert "content_missing" not in run and "awaits_tools" not in run
