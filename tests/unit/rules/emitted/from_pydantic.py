"""Prints schemas as Pydantic emits them, with its own verdict on each sample.

python3 from_pydantic.py > pydantic.jsonl
"""

import datetime
import decimal
import enum
import json
import uuid
from typing import Annotated, Literal

import pydantic
from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, v1


class Status(enum.Enum):
    OPEN = "open"
    SHIPPED = "shipped"


class Line(BaseModel):
    """One product on an order."""

    model_config = ConfigDict(extra="forbid")
    sku: str = Field(pattern=r"^[A-Z]{2}-\d+$", examples=["AB-1"])
    count: int = Field(gt=0, le=99)
    weight: float = Field(default=1, multiple_of=0.5, deprecated=True)


class Order(BaseModel):
    id: uuid.UUID
    status: Status
    lines: list[Line] = Field(min_length=1)
    total: decimal.Decimal = Field(default=0, ge=0, max_digits=8, decimal_places=2)
    due: datetime.date | None = Field(default=None, gt=datetime.date(2000, 1, 1))
    note: str | None = Field(default=None, max_length=5)
    share: int | float = Field(default=0, ge=0)
    place: tuple[float, float] = (0, 0)
    tags: set[str] = set()
    counts: dict[Status, int] = {}
    receipt: pydantic.AnyUrl | None = None
    token: pydantic.SecretStr | None = None
    payload: pydantic.Json[list[int]] | None = None
    scan: pydantic.Base64Bytes | None = None


class Number(BaseModel):
    op: Literal["number"]
    value: int


class Add(BaseModel):
    terms: "list[Expression]"
    op: Literal["add"]


Expression = Annotated[Number | Add, Field(discriminator="op")]


class OldPoint(v1.BaseModel):
    at: tuple[int, int]


class OldShape(v1.BaseModel):
    origin: OldPoint = v1.Field(description="Where it starts")
    sides: v1.conint(gt=2) | None


def emit(name, schema, validate, samples):
    tests = []
    for sample in samples:
        try:
            validate(json.dumps(sample))
            valid = True
        except ValueError:
            valid = False
        tests.append({"data": sample, "valid": valid})
    name = f"pydantic {pydantic.VERSION}: {name}"
    print(json.dumps({"description": name, "schema": schema, "tests": tests}))


line = {"sku": "AB-12", "count": 2}
order = {"id": str(uuid.UUID(int=1)), "status": "open", "lines": [line]}
changes = [
    {},
    {"note": None, "place": [1, 2.5], "tags": ["a"], "counts": {"open": 1}},
    {"total": "12.50", "due": "2024-01-01", "other": 1},
    {"total": -1},
    {"status": "lost"},
    {"lines": []},
    {"lines": [line | {"sku": "ab"}]},
    {"lines": [line | {"count": 0}]},
    {"lines": [line | {"weight": 0.7}]},
    {"lines": [line | {"colour": "red"}]},
    {"note": "too long"},
    {"place": [1]},
    {"counts": {"lost": 1}},
]
for mode in ("validation", "serialization"):
    emit(
        f"order, for {mode}",
        Order.model_json_schema(mode=mode),
        Order.model_validate_json,
        [order | change for change in changes] + [{}, []],
    )

one = {"op": "number", "value": 1}
expression = TypeAdapter(Expression)
emit(
    "recursive tagged union",
    expression.json_schema(),
    expression.validate_json,
    [
        one,
        {"op": "add", "terms": [one, {"op": "add", "terms": [one]}]},
        {"op": "add", "terms": [one, {"op": "add", "terms": [{"op": "number"}]}]},
        {"op": "pow"},
    ],
)
emit(
    "version 1 models",
    OldShape.schema(),
    OldShape.parse_raw,
    [
        {"origin": {"at": [1, 2]}, "sides": 3},
        {"origin": {"at": [1, "x"]}},
        {"origin": {"at": [1, 2]}, "sides": 2},
    ],
)
