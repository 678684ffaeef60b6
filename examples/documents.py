"""Answers from a folder of documents (RAG): `python documents.py [FOLDER QUESTION]`."""

import re
import sqlite3
import sys
from pathlib import Path

from callwright import run

sample = Path(__file__).parent / "data/handbook", "How many days do I have to return a product?"
folder, question = sys.argv[1:] or sample

index = sqlite3.connect(":memory:")
index.execute("CREATE VIRTUAL TABLE passages USING fts5(file, text, tokenize=porter)")
for file in Path(folder).rglob("*"):
    if file.suffix in (".md", ".txt"):
        for passage in file.read_text("utf-8-sig").split("\n\n"):
            index.execute("INSERT INTO passages VALUES (?, ?)", (file.name, passage.strip()))


def search_documents(query: str) -> list[dict[str, str]]:
    """Search the shop's documents for the passages that best match some keywords."""
    words = " OR ".join(f'"{word}"' for word in re.findall(r"\w+", query)) or '""'
    found = index.execute("SELECT * FROM passages(?) ORDER BY rank LIMIT 3", (words,))
    return [{"file": file, "text": text} for file, text in found]


result = run(
    question,
    tools=[search_documents],
    tool_choice="required",
    instructions="Answer from the documents, and name the file.",
    concurrency=1,  # A SQLite connection belongs to one thread.
)
print(result)
