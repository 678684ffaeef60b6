# /// script
# requires-python = ">=3.11"
# dependencies = ["callwright", "pillow", "timm", "torch", "transformers"]
# [tool.uv.sources]
# callwright = { path = ".." }
# ///
"""An object detector as a tool: `uv run detector.py PHOTO [QUESTION]`."""

import argparse
from typing import TypedDict

from transformers import pipeline

from callwright import run


class Box(TypedDict):
    x1: int
    y1: int
    x2: int
    y2: int


# The shape of Ultralytics' `Results.summary()`.
Detection = TypedDict("Detection", {"name": str, "class": int, "confidence": float, "box": Box})

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("photo")
parser.add_argument("question", nargs="?", default="What is in the photo, how many, and where?")
given = parser.parse_args()
detector = pipeline("object-detection", model="facebook/detr-resnet-50")


def summary(label: str, score: float, box: dict[str, int]) -> Detection:
    return {
        "name": label,
        "class": detector.model.config.label2id[label],
        "confidence": round(score, 2),
        "box": Box(x1=box["xmin"], y1=box["ymin"], x2=box["xmax"], y2=box["ymax"]),
    }


def detect_objects() -> list[Detection]:
    """List the objects in the photo, which is already loaded. Boxes are in pixels."""
    return [summary(**found) for found in detector(given.photo, threshold=0.9)]


print(run(given.question, tools=[detect_objects]))
