"""What a text denies, by cue words and their reach, as NegEx finds it (Chapman et al. 2001)."""

import re

import regex

from tellapart.graphs.linking.words import WORD
from tellapart.modeling.english import BE, HAVE, MODALS, split_sentences

ASKS = re.compile(r"\b(which|what|who|whom|whose|where|following|these|name|pick|choose|select)\b", re.IGNORECASE)

_BE = f"(?:{'|'.join(sorted(BE))})"
_HELPER = f"(?:{'|'.join(sorted(BE | HAVE | MODALS))})"
# A `clause` cue denies its clause and the words after it, a `verdict` only its clause, and any other only those words.
_CUE = re.compile(
    r"(?=[acdefhilnsuw])"  # The cues' first letters, tested first for speed: the linker searches every text.
    r"(?:(?P<clause>n['’]t|\b(?<!\w-)(?:not|never|cannot|neither|nor|no\s+longer"
    r"|(?:do|does|did|is|are|was|were|has|have|had|ca|wo|could|would|should)nt"
    r"|no(?<=\w no)(?<!there is no)(?<!there are no)(?<!was no)(?<!were no)(?<!with no)"
    r"(?! (?:matter|one|more|less|fewer)\b))(?!-\w))"
    r"|\b(?:(?P<verdict>except|unlikely|least\s+likely|(?:fail(?:s|ed)?|unable)\s+to"
    r"|(?<!true or )(?:false|incorrect|untrue)"  # Not "false teeth".
    r"(?!-|\s+(?!(?:about|of|for|in|with|when|as|among|regarding|concerning|according)\b|statement|claim|answer)\w))"
    r"|no|nothing|without|den(?:y|ies|ied|ying)|lack(?:s|ed|ing)?|absent|absence\s+of|negative\s+for|free\s+of|non))"
    r"\b(?!\s+(?:only|just|doubt)\b|\.\s*\d)",
    re.IGNORECASE,
)
# These two look back from a cue's end. A capital inside a sentence opens a name, unless it is there for stress.
_CAPITALISED = regex.compile(r"(?<=(?:\w |[\"“])\p{Lu}\p{Ll}[\w'’]*)")
_STRESSED = regex.compile(rf"(?<=\b{_HELPER} (?:Least )?\w+)(?! (?!True|Correct)\p{{Lu}})")
_NOT_IN_TITLE_CASE = regex.compile(r"(?<![\w'’])(?!(?:an?|the|of|in|on|to|for|and|or|by|at|with)\b)\p{Ll}")

_DENIED_AFTER = regex.compile(
    r"-free\b|\s+(?:is|are|was|were|has\s+been)\s+(?:absent|ruled\s+out|not\s+(?:present|found|seen))\b", regex.I
)
_ENDS_REACH = regex.compile(
    r"\.(?!(?<=\s\.)\w)|[;:!?()\n]"
    r"|\b(?:but|however|although|though|except|yet|because|since|so|if|when|while|until|unless|which|who"
    r"|that|after|before|despite|and\s+(?:is|are|was|were|has|have|had|an?|the|he|she|it|they|his|her|their))\b",
    regex.IGNORECASE,
)
_LIST_GOES_ON = regex.compile(r"[^.;:!?\n]*?\b(?:or|nor|and)\b")
_WORDS_DENIED = 6

_MARK = "\0"  # Stands for a cue that denies its clause.
# At a cue's start, where it leaves its clause as it is.
_BESIDE_THE_CLAUSE = regex.compile(
    r"(?<!\b(?:has|have|had) )(?:no \d|(?<=\p{Ll}.*)NO\b)"  # A number, or nitric oxide.
    r"|(?<=\b(?:makes?|made|causes?|caused|leaves?|renders?) (?:\S+ ){1,4})"  # "What makes you unable to sleep?"
    rf"(?<!\b{_HELPER} )(?:unable|fail)\b"
    rf"|(?<=\b[Ww]h\w+ (?:(?!{_BE} )\S+ )+(?:who|that|which) (?:{_HELPER} )?)(?:unable|fail)"  # "Children who fail to"
)
_ABBREVIATION = re.compile(r"(?:\b(?:[A-Z][a-z]{0,2}|vs?|e\.g|i\.e)\. |[.!?] (?=[a-z]))(?![Ww]h|[Hh]ow)")
_ASIDE = regex.compile(
    r", (?:which|who|whose)\b(?:[^,]*,(?=.*\bwh)|(?<=^[Ww]h.*)[^,]*)"
    rf"|, [^,]*,(?= (?:{_HELPER}\b|\w* ?{_MARK}))"  # "Which team, according to the graph, does not own it?"
    r"|^(?:If|When) [^,]*?(?=\bwh)|\([^()]*\)"
    rf"|(?!(?<=(?<![Ww]hat) {_BE} ).{_MARK})[\"“][^\"“” ]+ [^\"“”]+[\"”]"  # But for: Which is "not owned"?
)
_CLAUSE_END = re.compile(
    r"[,;]|\b(?:if|when|because|since|but|so|while|although|though|unless|after|before)\b"
    rf"|\b(?:and|or)(?= (?:{_HELPER} ?)?{_MARK})"
)


class Denials:
    """The negations of a text. A cue inside a name, as in "Never Say Never Again", is none."""

    def __init__(self, text: str) -> None:
        self._text, self._cues = text, [cue for cue in _CUE.finditer(text) if not _is_in_a_name(text, cue.end())]
        self._reaches = [_reach(text, cue) for cue in self._cues if not cue["verdict"] and cue[0].lower() != "nothing"]

    @property
    def exist(self) -> bool:
        """Whether anything is denied. "Non" only makes a word, as in "non-coding"."""
        return any(cue[0].lower() != "non" for cue in self._cues)

    def covers(self, start: int, end: int) -> bool:
        """Whether the words at this span are denied, as "fever" is in "no cough or fever"."""
        return any(start in reach for reach in self._reaches) or bool(_DENIED_AFTER.match(self._text, end))

    def replaced(self, mark: str) -> str:
        """The text with `mark` in place of each cue that denies a whole clause."""
        text = self._text
        for cue in reversed(self._cues):
            if (cue["clause"] or cue["verdict"]) and not _BESIDE_THE_CLAUSE.match(self._text, cue.start()):
                text = text[: cue.start()] + mark + text[cue.end() :]
        return text


def denies(question: str) -> bool:
    """Only the clause that asks counts: "Where do you go if you do not feel well?" asks for what is so."""
    if re.search(r"\b(NOT|EXCEPT)\b", question) and not question.isupper() or re.search(r"\b[Ee]xcept\W*$", question):
        return True
    sentences = split_sentences(Denials(" ".join(question.split())).replaced(_MARK), _ABBREVIATION) or [""]
    asking = next((it for it in reversed(sentences) if it.endswith("?")), sentences[-1])
    if ASKS.search(bare := _ASIDE.sub(" ", asking)):
        asking = bare
    # After the word that asks, a comma before a capital is inside a name or a list of them.
    start = found.start() if (found := ASKS.search(asking)) else len(asking)
    clauses = _CLAUSE_END.split(asking[:start] + re.sub(r",(?= [A-Z])", "", asking[start:]))
    return any(_MARK in it for it in [it for it in clauses if ASKS.search(it)] or clauses[-1:])


def _is_in_a_name(text: str, end: int) -> bool:
    return bool(_CAPITALISED.match(text, end) and not _STRESSED.match(text, end) and _NOT_IN_TITLE_CASE.search(text))


def _reach(text: str, cue: re.Match[str]) -> range:
    """A few words, or to the end of a list such as "no fever, cough or rash"."""
    start, rest = cue.end(), text[cue.end() : cue.end() + 400]
    if cue[0].lower() in ("non", "absent"):
        return range(start, start + 2)
    clause = rest[: stop.start()] if (stop := _ENDS_REACH.search(rest)) else rest
    first, *others = clause.split(",")
    words = list(WORD.finditer(first))
    if len(words) > _WORDS_DENIED + 3:
        return range(start, start + words[_WORDS_DENIED].start())
    if not (others and (listed := _LIST_GOES_ON.match(clause, len(first)))):
        return range(start, start + len(first))
    comma = clause.find(",", listed.end())
    return range(start, start + (len(clause) if comma < 0 else comma))
