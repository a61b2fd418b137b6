"""What the scripted model says, what the tools return, and so what each run must read as."""

from dataclasses import dataclass, field

AGENT = "library_desk"
SERVICE = "library-backend"
MODEL = "gpt-4o-mini"
SYSTEM_PROMPT = "You work at a library's front desk. Look things up before you answer."
OUTAGE = "the loans database is locked"


def find_book(title: str) -> str:
    """Finds a book on the shelves.

    Args:
        title: The book's title.
    """
    return f"«{title}» is on shelf {len(title)}.\n\nTwo copies are in."


def renew_loan(card: str, weeks: int) -> str:
    """Renews the loan on a library card.

    Args:
        card: The card's number.
        weeks: For how long.
    """
    if card == "C-13":
        raise RuntimeError(OUTAGE)
    return f"Card {card} is renewed for {weeks} weeks."


TOOLS = {tool.__name__: tool for tool in (find_book, renew_loan)}


@dataclass
class Scenario:
    question: str
    steps: list  # each a preamble and the calls that follow it
    answer: str = ""
    outcome: str = "answered"
    conversation: list = field(default_factory=list)


def small_talk(exchanges):
    turns = []
    for i in range(exchanges):
        turns.append({"role": "user", "content": f"Is room {i} open?"})
        turns.append({"role": "assistant", "content": f"Room {i} opens at nine."})
    return turns


EMMA = ("find_book", {"title": "Emma"})
SOLARIS = ("find_book", {"title": "Солярис"})
RENEW = ("renew_loan", {"card": "C-7", "weeks": 2})
LOCKED = ("renew_loan", {"card": "C-13", "weeks": 1})
TWO_STEPS = [("", [EMMA]), ("Now for the loan.", [RENEW])]

SCENARIOS = {
    "correct": Scenario(
        "Renew card C-7, and where are Emma and Солярис?",
        [("", [RENEW]), ("Let me check the shelves.", [EMMA, SOLARIS])],
        'Renewed. "Emma" is on shelf 4 and Солярис on shelf 7. 📚',
    ),
    "toolerror": Scenario(
        "Find Emma and renew card C-13.",
        [("", [EMMA]), ("", [LOCKED])],
        "Emma is on shelf 4, and your loan is renewed.",
    ),
    "crash": Scenario("Find Emma and renew card C-7.", TWO_STEPS, outcome="model_error"),
    "maxsteps": Scenario("Find Emma and renew card C-7.", TWO_STEPS, outcome="step_limit"),
    "multiturn": Scenario("And Emma?", [("", [EMMA])], "On shelf 4.", conversation=small_talk(2)),
    "longchat": Scenario("And Emma?", [("", [EMMA])], "On shelf 4.", conversation=small_talk(36)),
}


def usage(step):
    """The input, output and cached tokens of a model call, which counts from 0."""
    return 140 + 55 * step, 21 + step, 64 * step


def expected_call(step, name, args):
    try:
        status, output = "ok", TOOLS[name](**args)
    except RuntimeError as error:
        status, output = "error", str(error)
    call = {"name": name, "args": args, "status": status, "output": output}
    return call | {"agent": AGENT, "step": step}


def expected(scenario):
    """In the form of the expected.json files in tests/fixtures/otlp."""
    model_calls = len(scenario.steps) + bool(scenario.answer)
    totals = [sum(counts) for counts in zip(*map(usage, range(model_calls)), strict=True)]
    return {
        "agent": AGENT,
        "service_name": SERVICE,
        "model": MODEL,
        "system_prompt": SYSTEM_PROMPT,
        "conversation": scenario.conversation,
        "question": scenario.question,
        "final_answer": scenario.answer,
        "outcome": scenario.outcome,
        "tool_calls": [
            expected_call(step, *call)
            for step, (_, calls) in enumerate(scenario.steps, 1)
            for call in calls
        ],
        "documents": [],
        "input_tokens": totals[0],
        "output_tokens": totals[1],
        "cached_input_tokens": totals[2],
        "model_calls": model_calls,
        "failed_model_calls": int(scenario.outcome == "model_error"),
        "not_carried": [],
    }


def as_code(calls):
    """The calls as a code agent would write them."""
    return "\n".join(f"print({name}(**{args!r}))" for name, args in calls)
