"""Turns "Ann's manager" into "manager of Ann", since a tree is built from the things asked for towards the names."""

from collections.abc import Sequence

from tellapart.graphs.linking.links import LEAST_SCORE, Link
from tellapart.graphs.linking.words import without_possessive
from tellapart.inference.understanding.english import Sentence, is_small, roles_of, scales
from tellapart.inference.understanding.vocabulary import Vocabulary

_LONGEST = 3


def without_possessives(sentence: Sentence, links: Sequence[Link], vocabulary: Vocabulary) -> str:
    sure = (it for it in links if it.score >= LEAST_SCORE)
    names = [sentence.span(it.start, it.start + len(without_possessive(it.span))) for it in sure]
    names += [sentence.span(it.start, it.end) for it in links if it.match == "as written" and it.span in it.node]

    def is_phrase(start: int, end: int) -> bool:
        words = tuple(sentence.words[start:end])
        is_plain = start >= 0 and end <= len(sentence.words) and not any(map(is_small, words))
        return is_plain and min(vocabulary.meanings(words).values(), default=2) <= 1

    def is_possessive(at: int) -> bool:
        is_inside = any(start < at < end for start, end in names)
        return (
            sentence.word(at) == "'s"
            and not is_inside
            and not any(is_small(sentence.word(at + it) or ".") for it in (-1, 1))
        )

    text = sentence.text
    marks = [at for at in range(len(sentence.words)) if is_possessive(at) and sentence.word(at - 1) != "let"]
    pieces, done = [], 0
    while marks:
        at = marks.pop(0)
        starts = [start for start, end in names if end == at] + [
            at - it for it in range(2, _LONGEST + 1) if is_phrase(at - it, at)
        ]
        phrases = [(max(min(starts, default=at - 1), done), at)]
        while True:
            head = at + 1
            while sentence.word(head + 1).isalpha() and _describes(sentence.word(head)):
                head += 1
            end = max((head + it for it in range(2, _LONGEST + 1) if is_phrase(head, head + it)), default=head + 1)
            phrases.append((at + 1, end))
            if marks[:1] != [end]:
                break
            at = marks.pop(0)
        opening = sentence.tokens[done - 1].end if done else 0
        pieces += [
            text[opening : sentence.tokens[phrases[0][0]].start],
            "the ",
            " of ".join(sentence.typed(*it) for it in phrases[::-1] if it[0] < it[1]),
        ]
        done, marks = end, [it for it in marks if it > end]
    return "".join(pieces) + text[sentence.tokens[done - 1].end if done else 0 :]


def _describes(word: str) -> bool:
    is_operator = not roles_of(word).isdisjoint(("greatest", "least", "most", "fewest", "sum", "mean"))
    return is_operator or (word in scales() and scales()[word].degree == "most")
