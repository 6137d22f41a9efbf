"""Words around a result that the terminal and the pages share."""

from collections.abc import Mapping
from typing import Any

HINTS = {
    "effect": "Each number is how far the answer's lead falls, in logits, when that fact is deleted and the model is "
    "run again.",
    "explanation": "written by a model, and possibly wrong",
    "reasons": "written from the graph's facts after the answer was chosen",
}


def doubt_lines(answered: Mapping[str, Any]) -> list[str]:
    return [f"Doubtful: {it['text']}" for it in answered["doubts"]]


def other_notes(answered: Mapping[str, Any]) -> str:
    """The result's note, less what its doubts have said."""
    note = answered.get("evidence", answered)["note"]
    for doubt in answered["doubts"]:
        note = note.replace(doubt["text"], "")
    return note.strip()


def key_note(answered: Mapping[str, Any]) -> str:
    """Empty unless the question came with an answer to explain."""
    if "key" not in answered:
        return ""
    if answered["agrees_with_key"]:
        return "The model's pick agrees with your answer."
    return f'Your answer, "{answered["key"]}", differs from the model\'s pick. The reasons explain yours.'
