"""Usage: frameworks.py FRAMEWORK SCENARIO

Runs one agent, connected as docs/frameworks.md says. Instrumentations patch their libraries for
good, so each run has a process of its own. The environment names the model and the OTLP endpoint.
"""

import json
import sys

from openai import AsyncOpenAI, OpenAI
from opentelemetry import trace
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor
from scenarios import AGENT, MODEL, SCENARIOS, SYSTEM_PROMPT, TOOLS


def messages(scenario):
    return [*scenario.conversation, {"role": "user", "content": scenario.question}]


def max_model_calls(scenario):
    return len(scenario.steps) if scenario.outcome == "step_limit" else 10


def run_smolagents(scenario, class_name):
    import smolagents
    from openinference.instrumentation.smolagents import SmolagentsInstrumentor

    SmolagentsInstrumentor().instrument()
    getattr(smolagents, class_name)(
        tools=[smolagents.tool(tool) for tool in TOOLS.values()],
        model=smolagents.OpenAIModel(MODEL, client_kwargs={"max_retries": 0}),
        name=AGENT,
        instructions=SYSTEM_PROMPT,
        verbosity_level=-1,
    ).run(scenario.question)


def smolagents_code(scenario):
    run_smolagents(scenario, "CodeAgent")


def smolagents_tools(scenario):
    run_smolagents(scenario, "ToolCallingAgent")


def langgraph(scenario):
    from langchain.agents import create_agent
    from langchain.agents.middleware import ToolRetryMiddleware
    from langchain_openai import ChatOpenAI
    from openinference.instrumentation.langchain import LangChainInstrumentor

    LangChainInstrumentor().instrument()
    create_agent(
        ChatOpenAI(model=MODEL, max_retries=0),
        list(TOOLS.values()),
        system_prompt=SYSTEM_PROMPT,
        name=AGENT,
        middleware=[ToolRetryMiddleware(max_retries=0)],
    ).invoke({"messages": messages(scenario)}, {"recursion_limit": 2 * max_model_calls(scenario)})


def openai_agents(scenario):
    import agents
    from openinference.instrumentation.openai_agents import OpenAIAgentsInstrumentor

    agents.set_trace_processors([])  # the default one uploads to OpenAI
    agents.set_default_openai_client(AsyncOpenAI(max_retries=0), use_for_tracing=False)
    OpenAIAgentsInstrumentor().instrument()
    tools = [agents.function_tool(tool) for tool in TOOLS.values()]
    agent = agents.Agent(AGENT, instructions=SYSTEM_PROMPT, model=MODEL, tools=tools)
    agents.Runner.run_sync(agent, messages(scenario), max_turns=max_model_calls(scenario))


def pydantic_ai(scenario):
    import functools

    import pydantic_ai as ai
    from pydantic_ai.models.openai import OpenAIChatModel
    from pydantic_ai.providers.openai import OpenAIProvider

    def reporting_failure(tool):
        @functools.wraps(tool)
        def call(**args):
            try:
                return tool(**args)
            except RuntimeError as error:
                raise ai.ModelRetry(str(error)) from None

        return call

    ai.Agent.instrument_all()
    provider = OpenAIProvider(openai_client=AsyncOpenAI(max_retries=0))
    history = [
        ai.ModelRequest([ai.UserPromptPart(turn["content"])])
        if turn["role"] == "user"
        else ai.ModelResponse([ai.TextPart(turn["content"])])
        for turn in scenario.conversation
    ]
    ai.Agent(
        OpenAIChatModel(MODEL, provider=provider),
        name=AGENT,
        instructions=SYSTEM_PROMPT,
        tools=[reporting_failure(tool) for tool in TOOLS.values()],
    ).run_sync(
        scenario.question,
        message_history=history,
        usage_limits=ai.UsageLimits(request_limit=max_model_calls(scenario)),
    )


def call_tool(call):
    try:
        return TOOLS[call.function.name](**json.loads(call.function.arguments))
    except RuntimeError as error:
        return f"Error: {error}"


def otel_openai(scenario):
    from opentelemetry.exporter.otlp.proto.http.log_exporter import OTLPLogExporter
    from opentelemetry.instrumentation.openai_v2 import OpenAIInstrumentor
    from opentelemetry.sdk.logs import LoggerProvider
    from opentelemetry.sdk.logs.export import BatchLogRecordProcessor

    logs = LoggerProvider()
    logs.add_log_record_processor(BatchLogRecordProcessor(OTLPLogExporter()))
    OpenAIInstrumentor().instrument(logger_provider=logs)
    client = OpenAI(max_retries=0)
    history = [{"role": "system", "content": SYSTEM_PROMPT}, *messages(scenario)]
    with trace.get_tracer("app").start_as_current_span("handle_message"):
        for _ in range(max_model_calls(scenario)):
            reply = client.chat.completions.create(model=MODEL, messages=history).choices[0].message
            if not reply.tool_calls:
                break
            history.append(reply.model_dump(exclude_none=True))
            history += [
                {"role": "tool", "tool_call_id": call.id, "content": call_tool(call)}
                for call in reply.tool_calls
            ]


def main(framework, scenario_name):
    sys.tracebacklimit = 0  # keeps this machine's paths out of the captures
    provider = TracerProvider()
    provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
    trace.set_tracer_provider(provider)
    globals()[framework](SCENARIOS[scenario_name])


if __name__ == "__main__":
    main(*sys.argv[1:])
