"""Reads an invoice into a typed value: `python invoice.py [FILE]`."""

import sys
from datetime import date
from pathlib import Path

from pydantic import BaseModel

from callwright import run


class Line(BaseModel):
    product: str
    quantity: int
    unit_price: float


class Invoice(BaseModel):
    number: str
    issued_on: date
    lines: list[Line]
    total: float
    currency: str


file = Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).parent / "data/invoice.txt"
text = file.read_text("utf-8-sig")
invoice = run(text, instructions="Extract the invoice.", answer=Invoice).answer
print(invoice.model_dump_json(indent=2))

# The shape is guaranteed. Whether the values are right is yours to check.
if abs(sum(line.quantity * line.unit_price for line in invoice.lines) - invoice.total) > 0.005:
    sys.exit("The lines do not add up to the total.")
