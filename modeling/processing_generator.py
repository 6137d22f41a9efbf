"""Dataset rows to the generator's input (CPACE, Figure 3)."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor

from .english import join_sentences
from .revising import circle_start, leaves_out
from .row_processor import QUESTION_END, Row, RowProcessor, question_text
from .statements import sentences_of
from .token_layout import SPACE_MARK, keep_end, pad_ids, share_room

TASK_PREFIX = "Generate the contrastive explanation for this question"

NO_TOKEN = -100
ANY_BUT = NO_TOKEN - 1  # In a cue, ANY_BUT - token leaves that step free for every other token.
_LENGTH_STEP = 8
_SURE = 0.5

# Table 9. The choices go in as given, so the label never shapes a prompt.
PROMPTS = (
    "Given concept sets {all}, the difference among them is",
    "Given {all}, while {first} can, {rest} can not",
    "The main difference among the concepts {all} is",
    "Given concepts, {first} can, but {rest} can not",
    "Given concepts, while {first} can, {rest} can not",
    "Given concepts, {first} can not, however {rest} can",
    "Given concepts, while {first} can not, however {rest} can",
)


class Written(NamedTuple):
    """`logits` rank all choices. The rest is [questions, statements]: its choice or -1, its tokens, and its cue's."""

    logits: Tensor
    choices: Tensor
    texts: Tensor
    cue_lengths: Tensor


class GeneratorProcessor(RowProcessor):
    """Makes `task prefix [SEP] question; choices [SEP] concepts [SEP] triples [SEP] definitions [SEP] prompt`.

    An input over `max_length` loses knowledge first, then the start of the passage or question. A row's `target`
    becomes `labels`, and its `prompt` overrides the processor's; only training sets either.

    With `verdict`, the decoder has several short texts for a question: each choice alone, to be ranked, and statements
    that go on from "CHOICE:" or "not CHOICE:". Training gives a row `statements`, one for each choice or empty, and
    only then is its `label` read. The input is `question: ... context: choices. triples`, which T5 knows already.

    Args:
        use_concepts, use_knowledge, use_prompt: The rows of Table 5.
        use_definitions: Whether the knowledge includes them.
        prompt: A position in Table 9, from 0.
    """

    def __init__(
        self,
        tokenizer: Any,
        max_length: int = 512,
        max_target_length: int = 256,
        use_concepts: bool = True,
        use_knowledge: bool = True,
        use_prompt: bool = True,
        prompt: int = 0,
        use_definitions: bool = True,
        verdict: bool = False,
    ) -> None:
        super().__init__(tokenizer, max_length)
        if not 0 <= prompt < len(PROMPTS):
            raise ValueError(f"prompt is {prompt}. Give a number from 0 to {len(PROMPTS) - 1}.")
        self.max_target_length = max_target_length
        self.use_concepts = use_concepts
        self.use_knowledge = use_knowledge
        self.use_prompt = use_prompt
        self.prompt = prompt
        self.use_definitions = use_definitions
        self.verdict = verdict
        self._prefix = "question:" if verdict else TASK_PREFIX
        sample = tokenizer("a")
        sides = sample.sequence_ids()
        self._opening = sample["input_ids"][: sides.index(0)]
        self._closing = sample["input_ids"][len(sides) - sides[::-1].index(0) :]
        separator = tokenizer.eos_token_id if tokenizer.sep_token_id is None else tokenizer.sep_token_id
        self._separator = [] if verdict else [separator]

    def to_tensors(self, rows: Sequence[Row]) -> dict[str, Any]:
        self.check_columns(rows, ["concepts"] * self.use_concepts + ["triples"] * self.use_knowledge)
        inputs = pad_ids([self.input_tokens(row) for row in rows], self.tokenizer.pad_token_id)
        if self.verdict:
            return inputs | self._decoder_texts(rows)
        if all("target" in row for row in rows):
            room = self.max_target_length - len(self._opening + self._closing)
            targets = self.tokenize([" ".join(row["target"].split()) for row in rows])
            inputs["labels"] = pad_ids([self._opening + ids[:room] + self._closing for ids in targets], NO_TOKEN)[
                "input_ids"
            ]
        return inputs

    def explanations(self, rows: Sequence[Row], written: Written) -> list[str]:
        """The favoured choice, with "perhaps" if it has under half of the probability, and then the statements."""
        texts, parts = [], (it.tolist() for it in (written.logits.softmax(1).amax(1), *written[1:]))
        for row, probability, order, tokens, starts in zip(rows, *parts, strict=True):
            opening = " ".join(row["choices"][order[0]].split()).rstrip(".") + ", perhaps" * (probability < _SURE)
            statements = []
            for at, own, start in zip(order, tokens, starts, strict=True):
                text = self.decode(own[start:], skip_special_tokens=True).strip()
                named = {it for sentence in sentences_of(text, row["choices"]) for it in sentence.named}
                denies_pick = at != order[0] and at not in named and order[0] in named
                if not denies_pick and circle_start(text, _facts_of(row)) is None:
                    statements.append(_capitalised(text))
            texts.append(join_sentences([_capitalised(opening), *dict.fromkeys(statements)]))
        return texts

    def fresh_start(self, row: Row, choice: int, statement: list[int]) -> list[int]:
        """What to add to the cue of a faulty statement for a second try. A sound one gets nothing."""
        text = self.decode(statement, skip_special_tokens=True)
        if leaves_out(text, row["choices"][choice]):
            return self._cut(_capitalised(row["choices"][choice]))
        if (start := circle_start(text, _facts_of(row))) is None:
            return []
        lengths = (len(self.decode(statement[: at + 1], skip_special_tokens=True)) for at in range(len(statement)))
        kept = next(at for at, length in enumerate(lengths) if length > start)
        return [*statement[:kept], ANY_BUT - statement[kept]]

    def token_counts(self, rows: Sequence[Row]) -> list[int]:
        truncated = self.truncated
        counts = [len(self.input_tokens(row)) for row in rows]
        self.truncated = truncated
        if self.verdict:  # Encoder and decoder are padded apart, so rows go by steps of one length, then by the other.
            written = (sum(map(len, self._openings(row) + self._statements(row)[0])) for row in rows)
            return [it // _LENGTH_STEP * self.max_length + count for it, count in zip(written, counts, strict=True)]
        targets = self.tokenize([row.get("target", "") for row in rows])
        return [count + 2 * len(target) for count, target in zip(counts, targets, strict=True)]

    def whole_lengths(self, rows: Sequence[Row]) -> list[int]:
        lengths = []
        for row in rows:
            groups = self._knowledge(row)
            texts = [self._prefix, f" {question_text(row)}", *(f" {it}" for group in groups for it in group if it)]
            pieces = [self._opening, *self.tokenize(texts), *self._choice_tokens(row, row["choices"]), self._closing]
            lengths.append(sum(map(len, pieces)) + 2 + len(groups))  # With a separator before each section.
        return lengths

    def input_tokens(self, row: Row) -> list[int]:
        prefix, whole_question = self.tokenize([self._prefix, f" {question_text(row)}"])
        frame = len(self._opening + prefix + self._closing) + 2
        room = self.token_limit - frame - min(len(whole_question), QUESTION_END)
        choices = list(row["choices"])
        while sum(map(len, self._choice_tokens(row, choices))) > room and (longest := max(map(len, choices))):
            choices = [choice[: longest * 3 // 4] for choice in choices]
        candidates, prompt = self._choice_tokens(row, choices)
        groups = [self.tokenize([f" {text}" for text in texts if text]) for texts in self._knowledge(row)]
        whole_knowledge = [piece for group in groups for piece in group]

        fixed = frame + len(candidates + prompt)
        question = keep_end(whole_question, max(self.max_length - fixed, QUESTION_END))
        knowledge = share_room(whole_knowledge, self.max_length - fixed - len(question) - len(groups))
        self.truncated += (question, knowledge, choices) != (whole_question, whole_knowledge, list(row["choices"]))

        remaining = iter(knowledge)
        sections = [[token for _ in group for token in next(remaining)] for group in groups]
        body = [
            token for part in (question + candidates, *sections, prompt) if part for token in self._separator + part
        ]
        return self._opening + prefix + body + self._closing

    def _choice_tokens(self, row: Row, choices: Sequence[str]) -> list[list[int]]:
        """The list of choices that follows the question, and the prompt."""
        template = PROMPTS[row.get("prompt", self.prompt)] if self.use_prompt else ""
        choices = sorted(set(choices)) if self.verdict else choices  # So that their order cannot sway the verdict.
        listed = f" context: {', '.join(choices)}." if self.verdict else f"; {', '.join(choices)}"
        text = template.format(all=", ".join(choices), first=choices[0], rest=", ".join(choices[1:]) or "others")
        candidates, prompt = self.tokenize([listed, text and f" {text}"])
        stray = self.input_version > 1 and self.tokenizer.convert_ids_to_tokens(candidates[0]) == SPACE_MARK
        return [candidates[stray:], prompt]

    def _knowledge(self, row: Row) -> list[list[str]]:
        """Sections, each of pieces that are cut evenly, so that every choice keeps some of its knowledge."""
        sections = [[", ".join(row["concepts"])]] if self.use_concepts else []
        if not self.use_knowledge:
            return sections
        order = list(range(len(row["choices"])))
        if self.verdict:
            order.sort(key=row["choices"].__getitem__)
        knowledge = [_merged_facts(row, order) if self.verdict else row["triples"]]
        knowledge += [[row["definitions"][at] for at in order]] if self.use_definitions else []
        return sections + [[it and it.replace("\n", "; ").rstrip(".") + "." for it in texts] for texts in knowledge]

    def _decoder_texts(self, rows: Sequence[Row]) -> dict[str, Tensor]:
        if any("target" in row and "statements" not in row for row in rows):
            raise ValueError("With `verdict`, give a row `statements`, one for each choice or empty, and no `target`.")
        if any("statements" in row and row.get("label") not in range(len(row["choices"])) for row in rows):
            raise ValueError("A row with `statements` needs a `label`, the position of its right choice.")
        inputs = {"choice_ids": _padded([self._openings(row) for row in rows])}
        if not all("statements" in row for row in rows):
            cues = [[[self._cue(it, fits) for it in row["choices"]] for row in rows] for fits in (True, False)]
            return inputs | {"fitting_cues": _padded(cues[0]), "rival_cues": _padded(cues[1])}
        statements, words = zip(*map(self._statements, rows), strict=True)
        labels = [row["choices"].index(row["choices"][row["label"]]) for row in rows]
        return inputs | {
            "statement_ids": _padded(statements),
            "statement_labels": _padded(words),
            "labels": torch.tensor(labels),
        }

    def _openings(self, row: Row) -> list[list[int]]:
        """A choice that repeats an earlier one has none. Nor has a further right one in training: it is no rival."""
        choices = list(row["choices"])
        further = {choices[at] for at in row.get("also_right") or ()} if "statements" in row else set()
        further = further and further - {choices[row["label"]]}
        return [
            [] if choice in choices[:at] or choice in further else self._opening + self._cut(choice) + self._closing
            for at, choice in enumerate(choices)
        ]

    def _statements(self, row: Row) -> tuple[list[list[int]], list[list[int]]]:
        """Each statement after its cue, and the same with the cue blanked, since that is given and not learnt."""
        texts, labels = [], []
        for at, statement in enumerate(row.get("statements", ())):
            if statement:
                cue, words = self._cue(row["choices"][at], at == row["label"]), self._cut(statement) + self._closing
                texts.append(cue + words)
                labels.append([NO_TOKEN] * len(cue) + words)
        return texts, labels

    def _cue(self, choice: str, fits: bool) -> list[int]:
        return self._opening + self._cut(f"{'' if fits else 'not '}{choice}:")

    def _cut(self, text: str) -> list[int]:
        return self.tokenize([f" {' '.join(text.split())}"])[0][: self.max_target_length]


def _capitalised(text: str) -> str:
    return text.capitalize() if text.islower() else text


def _facts_of(row: Row) -> list[str]:
    return [fact for own in row.get("triples", ()) for fact in own.splitlines()]


def _merged_facts(row: Row, order: Sequence[int]) -> list[str]:
    """Facts that differ only in the choice that ends them become one: "fish at location pond, river"."""
    endings: dict[str, dict[str, None]] = {}
    for at in order:
        choice = row["choices"][at]
        for fact in row["triples"][at].splitlines():
            start, ending = (fact.removesuffix(choice), choice) if fact.endswith(f" {choice}") else (fact, "")
            endings.setdefault(start, {})[ending] = None
    return [start + ", ".join(own) for start, own in sorted(endings.items(), key=lambda pair: -len(pair[1]))]


def _padded(texts: Sequence[Sequence[list[int]]]) -> Tensor:
    """[questions, texts, tokens], with at least one of each."""
    width = max((len(it) for own in texts for it in own), default=1)
    padded = torch.full((len(texts), max(1, *map(len, texts)), width), NO_TOKEN)
    for row, own in enumerate(texts):
        for at, tokens in enumerate(own):
            padded[row, at, : len(tokens)] = torch.tensor(tokens)
    return padded
