"""What a user should know about a file of questions before training on it."""

import logging
from collections import Counter
from collections.abc import Iterable
from string import ascii_uppercase

from tellapart.data_builders.questions.answers import ANSWER_FORMATS
from tellapart.data_builders.questions.drafts import without_entities
from tellapart.data_builders.questions.reader import Quiz
from tellapart.data_builders.questions.records import NO_LABEL
from tellapart.storage.digests import normalise_text, question_digest
from tellapart.storage.tables.cells import excerpt

logger = logging.getLogger(__name__)

_FEWEST_TO_JUDGE_BALANCE = 10
_LOPSIDED_SHARE = 0.8


def log_summary(quiz: Quiz) -> None:
    questions = quiz.questions
    sizes = sorted({len(question.choices) for question in questions})
    labels = Counter(question.label for question in questions if question.label != NO_LABEL)
    logger.info(f"{quiz.name}: {quiz.form}.")
    logger.info(
        f"{len(questions):,} question{'' if len(questions) == 1 else 's'} of "
        f"{sizes[0] if len(sizes) == 1 else f'{sizes[0]} to {sizes[-1]}'} choices: {labels.total():,} with an answer, "
        f"{sum(bool(question.context) for question in questions):,} with a passage, "
        f"{sum(bool(question.reference_explanation) for question in questions):,} with an explanation."
    )
    if quiz.unread_columns:
        logger.info(f"Columns that are not read: {', '.join(map(excerpt, quiz.unread_columns[:20]))}.")
    if labels:
        _log_answers(quiz, labels, sizes[-1])
    else:
        logger.warning("No question has an answer. If a column holds them, name it with --columns answer=NAME.")
    contents = (normalise_text(item.context) + question_digest(item.question, item.choices) for item in questions)
    repeated_questions = _repeats(contents)
    _warn(quiz, "Repeated questions", repeated_questions)
    _warn(quiz, "Repeated ids", sorted(set(_repeats(item.id for item in questions)) - set(repeated_questions)))
    with_repeats = [index for index, item in enumerate(questions) if _repeats(map(str.casefold, item.choices))]
    _warn(quiz, "Questions with a repeated choice", with_repeats)
    texts = (" ".join([item.question, *item.choices]) for item in questions)
    _warn(quiz, "Questions with HTML entities", [at for at, text in enumerate(texts) if without_entities(text) != text])


def _log_answers(quiz: Quiz, labels: Counter[int], most_choices: int) -> None:
    logger.info(f"Each answer is read as {' or '.join(ANSWER_FORMATS[form] for form in quiz.answer_formats)}.")
    counts = ", ".join(f"{ascii_uppercase[position]} {labels[position]:,}" for position in range(most_choices))
    logger.info(f"Answers by position: {counts}.")
    if several := sum(bool(question.also_right) for question in quiz.questions):
        logger.info(f"Questions with several right choices, any of which scores as right: {several:,}.")
    position, count = labels.most_common(1)[0]
    if labels.total() >= _FEWEST_TO_JUDGE_BALANCE and count >= _LOPSIDED_SHARE * labels.total():
        logger.warning(
            f"{count / labels.total():.0%} of the answers are {ascii_uppercase[position]}, so position gives them "
            "away. Shuffle the choices."
        )


def _repeats(values: Iterable[str]) -> list[int]:
    first_seen: dict[str, int] = {}
    return [index for index, value in enumerate(values) if first_seen.setdefault(value, index) != index]


def _warn(quiz: Quiz, what: str, indexes: list[int]) -> None:
    if indexes:
        places = ", ".join(quiz.places[index].removeprefix(f"{quiz.name}, ") for index in indexes[:5])
        logger.warning(f"{what}: {len(indexes):,} ({places}{', ...' if len(indexes) > 5 else ''}). All are kept.")
