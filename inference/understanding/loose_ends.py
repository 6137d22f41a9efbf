"""What counts against a whole tree: parts that say nothing, and steps that no word could have meant."""

from collections.abc import Iterator
from itertools import pairwise

from tellapart.inference.understanding.asking import Ask
from tellapart.inference.understanding.costs import Feature
from tellapart.inference.understanding.drafts import Mention
from tellapart.inference.understanding.english import Sentence
from tellapart.inference.understanding.operators import Operators
from tellapart.inference.understanding.senses import Sense
from tellapart.inference.understanding.tree import Tree


def loose_features(tree: Tree, operators: Operators, ask: Ask) -> Iterator[Feature]:
    for part in range(len(tree.parents)):
        senses, children = tree.senses[part], tree.children[part]
        if len({tree.sentence.word(it.start)[:4] for it in senses if it.role == "guessed"}) > 1:
            yield "two guesses", 1
        is_named = any(it.type == "name" for it in senses)
        is_topic = any(it.nodes and (it.sorts & tree.sorts.people or operators.operation == "sum") for it in senses)
        yield (
            "unsaid detour",
            (is_named or is_topic) and not _adds_up(tree, operators, part) and _is_detour(tree, part),
        )
        holders = [tree.steps[it] for it in children if tree.is_plain(part)]
        yield "one holder twice", any(holders.count(it) > 1 and tree.sorts.leads_to_one(it) for it in holders)
        if part == tree.root:
            continue
        # "Who makes both tea and jam?" needs no one factory for both.
        steps = [tree.steps[it] for it in children]
        yield "unsaid fork", not senses and len({*steps}) < len(steps)
        if is_named and children:
            yield "through a name", 0.3 if all(map(tree.is_plain, children)) else 1
        numbers = [it for it in senses if it.type == "number" and it.role != "implied"]
        if numbers and not tree.said[part] and not all(_is_key(tree, it) for it in numbers):
            yield "unsaid number", 1 + any(_is_before_a_kind(tree, it) for it in numbers)
        if _is_loose(tree, operators, part):
            holds_a_value = tree.is_plain(parent := tree.parents[part]) and bool(tree.senses[parent])
            if not senses:
                is_about_nothing = parent == tree.root and tree.is_numeric(parent) and operators.operation == "list"
                yield (
                    "loose verb",
                    not (holds_a_value and tree.said[part]) or (is_about_nothing and not operators.ranked),
                )
            elif not _is_value(tree, part):
                yield "loose kind", not holds_a_value
            elif _is_had(tree, senses[0]):
                yield "loose value", 1
    is_where = tree.sentence.word(ask.at) == "where" and any(
        it.start == ask.at and it.steps for it in tree.senses[tree.root]
    )
    yield "where with a further step", is_where and any(_lies_elsewhere(tree, it) for it in tree.children[tree.root])
    if _is_anybody(tree):
        said = {it.part for it in tree.mentions}
        if tree.sentence.has(ask.at + 1, "have"):  # In "Who has a dog?" the value stands for its holder.
            said |= {tree.parents[it.part] for it in tree.mentions if it.sense.type == "value"}
        yield "unsaid who", 0.2 if said.issuperset(tree.children[tree.root]) else 1
    own, is_said = tree.draft.sorts[tree.root], any(it.kind is not None for it in tree.senses[tree.root])
    if tree.sentence.word(ask.at) in ("who", "whom") and not own & tree.sorts.people:
        is_lifeless = tree.is_numeric(tree.root) or not (is_said or own & ~tree.sorts.lifeless)
        yield "who is no person", 4 if is_lifeless else bool(tree.sorts.people and not tree.senses[tree.root])
    is_what = tree.sentence.word(ask.at) in ("what", "which") and not tree.senses[tree.root]
    yield "unasked date", is_what and tree.is_timely(tree.root)  # "What has Ann sold?" does not ask when.
    # "What did Ann borrow?" does not ask for her loans.
    yield "unsaid rows", not (operators.operation != "list" or tree.senses[tree.root] or own & ~tree.sorts.nameless)


def loose_words(tree: Tree, operators: Operators, ask: Ask) -> Iterator[Sense]:
    """Those that have a part of the tree, and yet would not change the answer as they should."""
    sentence, mentions = tree.sentence, tree.mentions
    for part in range(len(tree.parents)):
        senses = tree.senses[part]
        is_loose = bool(senses) and _is_loose(tree, operators, part)
        if is_loose and _is_value(tree, part) and not _is_had(tree, senses[0]):
            yield from senses
        elif is_loose:  # "Thrillers" are not all that has a genre.
            yield from (it for it in senses if it.guess and it.type == "noun")
        # Without a step that was said, any noun would ask for whatever lies next to the topic.
        is_held = tree.is_given(part) or any(tree.said[it] for it in (part, *tree.children[part]) if it != tree.root)
        for guess in (it for it in senses if it.role == "guessed"):
            is_condition = guess != senses[0] and sentence.gap(max(guess.start - 2, 0), guess.start) == "be"
            is_condition |= ask.is_whether and guess != senses[0]
            is_condition |= tree.is_given(part) and sentence.word(guess.end) == "of"
            is_condition |= sentence.has(guess.start, "ask") and len(senses) > 1
            if not is_held or is_condition:  # "Which of them are ports?" cannot be checked.
                yield guess
    if not (operators.ranked or any(it.sense.type == "name" for it in mentions)):  # "Which has the highest point?"
        yield from (it for it, part, _ in mentions if part != tree.root and sentence.has(it.start, "greatest", "least"))
    for asked in tree.senses[tree.root][:1]:  # "The names and ages of" asks for two things.
        for sense, part, _ in mentions:
            is_next = asked.end < sense.start <= asked.end + 2 and sentence.gap(asked.end, sense.start) == "and"
            if is_next and part != tree.root and sense.type in ("kind", "noun", "field") and not tree.is_given(part):
                yield sense
    if _is_anybody(tree) and sentence.word(ask.at) == "who":  # "Who made it?" is not "Who has to do with it?"
        yield from (it for it in tree.draft.words if it.role == "joins")
        if sentence.has(ask.at + 1, "be") and [it.sense.start for it in mentions] == [ask.at, ask.at + 2]:
            yield Sense(ask.at, ask.at + 2, "word", ())  # Nor is "Who is Ann?"
    unsaid = [
        (tree.draft.sorts[it], tree.draft.sorts[tree.parents[it]]) for it, said in enumerate(tree.said) if not said
    ]
    for verb in tree.draft.words:  # A vague verb is no longer so where the graph has just that relation.
        if any(tree.sorts.after(one, step) & other for step in verb.steps for one, other in unsaid):
            yield verb
    for part in (it for it in range(len(tree.parents)) if ask.is_whether):  # "Are A and B ports?" is two questions.
        given = [it for it in tree.senses[part] if it.nodes]
        yield from (it for before, it in pairwise(given) if sentence.gap(before.end, it.start) != "or")
    for at in range(ask.at + 2, len(sentence.words)):  # "Who owns A, and who owns B?"
        if sentence.has(at, "ask") and sentence.word(at - 1) == "and" and sentence.word(at) == sentence.word(ask.at):
            yield Sense(at - 1, at + 1, "word", ())
    if tree.is_numeric(tree.root):  # "The name of" is no number.
        yield from (
            it for it in tree.draft.words if sentence.word(it.start) in ("name", "names") and it.role != "request"
        )
    shared = [it.sense for it in mentions if len(it.sense.steps) == 2]
    yield from shared[sum(it.role == "same" for it in tree.draft.words) :]
    word, starts = sentence.word(ask.at), {it.start for it in (*tree.draft.words, *(it.sense for it in mentions))}
    if word in ("where", "when", "how") and ask.at not in starts and not (word == "when" and tree.is_timely(tree.root)):
        yield Sense(ask.at, ask.at + 1, "word", ())
    if sentence.word(0) in ("should", "shall", "would") and sentence.word(1) in ("i", "we"):
        yield Sense(0, 1, "word", ())


def unclear_names(tree: Tree) -> list[Sense]:
    """They cost nothing, or a far-fetched reading would be answered in place of asking who is meant."""
    return [it.sense for it in tree.mentions if _has_several_bearers(tree, it)]


def _has_several_bearers(tree: Tree, mention: Mention) -> bool:
    """A bare "Ada" is one person. "An Ada", "the Adas" and "sailors called Ada" are all of them."""
    sense, part, _ = mention
    if sense.type != "value" or part == tree.root or tree.said[part] or (holder := tree.parents[part]) == tree.root:
        return False
    is_bare = not (tree.senses[holder] or tree.sentence.has(sense.start - 1, "article", "naming"))
    is_bare = (
        is_bare
        and len(tree.senses[part]) == 1
        and not (sense.likeness and tree.sentence.word(sense.start).endswith("s"))
    )
    return is_bare and tree.sorts.bearers(sense.nodes[0], tree.steps[part] ^ 1) > 1


def _lies_elsewhere(tree: Tree, holder: int) -> bool:
    """Where Ann was born is not where her birthplace lies, and she does not live where her clients do."""
    if tree.senses[holder] or not tree.children[holder]:
        return False
    child, is_hinted = tree.children[holder][0], any(it.sense.type == "deed" for it in tree.mentions)
    return tree.said[child] or not (is_hinted or tree.sorts.leads_to_one(tree.steps[child] ^ 1))


def _is_anybody(tree: Tree) -> bool:
    """Whether it asks for people, and says nothing of how they are joined to the rest."""
    is_person = [it.role for it in tree.senses[tree.root]] == ["person"]
    return is_person and not any(tree.said[it] for it in tree.children[tree.root])


def _is_loose(tree: Tree, operators: Operators, part: int) -> bool:
    """Whether it is a leaf that only has to exist."""
    measured = {*operators.counted, *operators.denied, *(operators.ranked[:1] if operators.ranked else ())}
    is_leaf = part != tree.root and not tree.children[part] and not tree.is_given(part)
    return is_leaf and measured.isdisjoint(tree.above(part))


def _is_value(tree: Tree, part: int) -> bool:
    type_ = tree.senses[part][0].type
    return type_ == "field" or (type_ == "noun" and tree.is_plain(part))


def _is_had(tree: Tree, sense: Sense) -> bool:
    """As in "clients with a fax"."""
    before = sense.start - 1 - tree.sentence.has(sense.start - 1, "article")
    return tree.sentence.has(before, "have") or tree.sentence.word(before) == "with"


def _is_detour(tree: Tree, name: int) -> bool:
    """Whether a relation was said of a name that lacks it, and a neighbour of the name would stand in."""
    if tree.sentence.word(tree.senses[name][0].start - 1) == "in":
        return False
    if "in" in tree.sorts.cues[tree.steps[name] ^ 1] and _ends_in_a_place(tree.sentence):
        return False
    is_inside = "in" in tree.sorts.cues[tree.steps[name]]  # What flows through a town flows through its country.
    ranking = ("greatest", "least")  # "The cheapest Ford" ranks what belongs to Ford.
    said = (it for it in tree.mentions if it.sense.steps and it.sense.role not in ranking)
    said = (it for it in said if not (is_inside and it.sense.type == "verb"))
    ends = {part for it in said for part in (it.gap, it.part)}
    reached = [name]
    for part in reached:
        unsaid = [it for it in tree.children[part] if not tree.said[it]] + [tree.parents[part]] * (not tree.said[part])
        reached += [it for it in unsaid if it not in reached and not tree.senses[it]]
    return any(it in ends and tree.draft.sorts[it] & ~tree.sorts.nameless for it in reached[1:])


def _adds_up(tree: Tree, operators: Operators, name: int) -> bool:
    """A team's goals are those of its players, but the calories of butter are not those of the dishes that have it."""
    if operators.operation not in ("sum", "mean"):
        return False
    is_said = any(it.role in ("sum", "mean") for it in tree.draft.words)
    are_its_own = all(tree.sorts.leads_to_one(tree.steps[it]) for it in tree.above(name)[:-2])
    return is_said or are_its_own


def _ends_in_a_place(sentence: Sentence) -> bool:
    """As "Which region is it in?" does."""
    return next(it for it in sentence.words[::-1] if it.isalnum()) in ("in", "on")


def _is_before_a_kind(tree: Tree, number: Sense) -> bool:
    """Then it counts, as in "more than one order"."""
    return any(it.sense.start == number.end and it.sense.type in ("kind", "noun") for it in tree.mentions)


def _is_key(tree: Tree, number: Sense) -> bool:
    """As in "order 374"."""
    return number.role == "key" and any(
        it.sense.end == number.start and it.sense.type == "kind" for it in tree.mentions
    )
