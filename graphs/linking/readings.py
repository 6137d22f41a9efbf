"""A text with its links in the making, and their final scores."""

from collections.abc import Sequence
from dataclasses import dataclass

from tellapart.graphs.linking.links import LEAST_SCORE, Match
from tellapart.graphs.linking.matching import Needs
from tellapart.graphs.linking.sentences import Text

UNSUPPORTED = 0.4  # It takes any score below the least for a link.


@dataclass(slots=True)
class Hit:
    """`first` and `last` are positions of words. `floor` is the score that meaning alone would give it."""

    first: int
    last: int
    node: int
    score: float
    match: Match
    is_own_name: bool = False
    needs: Needs = Needs.NOTHING
    is_supported: bool = False
    floor: float = LEAST_SCORE

    @property
    def is_sure(self) -> bool:
        return self.score >= LEAST_SCORE and not self.needs

    def support(self) -> None:
        self.score *= 0.85 if self.needs else 1
        self.needs, self.is_supported = Needs.NOTHING, True


@dataclass(slots=True)
class Reading:
    """`is_name` says that the text may be one name as a whole, as a choice may."""

    text: Text
    is_name: bool
    hits: list[Hit]

    def is_whole(self, first: int, last: int) -> bool:
        return self.is_name and last - first == len(self.text.words) - 1

    def settle(self) -> None:
        """Weigh each link against the others."""
        longer: dict[int, list[Hit]] = {}
        decided = set()
        for hit in self.hits:
            if hit.needs:
                hit.score *= UNSUPPORTED
            elif hit.is_supported and hit.match == "short name":
                decided.add((hit.first, hit.last))
            if hit.last > hit.first and hit.score >= LEAST_SCORE:
                for at in range(hit.first, hit.last + 1):
                    longer.setdefault(at, []).append(hit)
        if len(self.text.words) < 2:
            return
        for hit in sorted(self.hits, key=lambda it: it.first - it.last):
            if hit.score < LEAST_SCORE:
                continue
            size = hit.last - hit.first
            around = [it for it in longer.get(hit.first, ()) if it.last >= hit.last and it.last - it.first > size]
            is_other_sense = hit.match == "short name" and not hit.is_supported and (hit.first, hit.last) in decided
            if is_other_sense or (around and self._is_swallowed(hit, around)):
                hit.score *= UNSUPPORTED
            else:
                ceiling = min([hit.score, *(max(it.score, LEAST_SCORE) for it in around)])
                hit.score = max(hit.floor, LEAST_SCORE + (ceiling - LEAST_SCORE) * self._share(hit))

    def _share(self, hit: Hit) -> float:
        """How much of its term a link covers: "syndrome" is little of "Lloyd's syndrome", and so a weak link."""
        text = self.text
        whole = range(len(text.words))
        term = whole if self.is_name else range(text.phrases[hit.first].start, text.phrases[hit.last].stop)
        said = text.information
        return (said[hit.last + 1] - said[hit.first]) / (said[term.stop] - said[term.start])

    def _is_swallowed(self, hit: Hit, around: Sequence[Hit]) -> bool:
        """Inside a longer name, only a node's own name still links: "cream" in "ice cream", but not "C" in "C++"."""
        if all(it.match == "meaning" for it in around):
            return False
        words, after = self.text.words, hit.last + 1
        has_sign = after < len(words) and not words[after].text[0].isalnum() and not self.text.gap(after)
        has_sign |= hit.first > 0 and not words[hit.first - 1].text[0].isalnum() and not self.text.gap(hit.first)
        is_denied = hit.first > 0 and words[hit.first - 1].plain == "non"
        return not hit.is_own_name or has_sign or is_denied or any(it.node == hit.node for it in around)
