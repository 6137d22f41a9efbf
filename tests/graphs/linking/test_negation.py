import pytest

from tellapart.graphs.linking.negation import Denials, denies

DENYING = [
    "Which of these isn't a river?",
    "Which bird can’t fly?",
    "Which bird cannot fly?",
    "All of these are rivers, except:",
    "Each of these is a river, except which?",
    "Of these towns, which does Avrel never reach?",
    "Which town is neither large nor old?",
    "Which town has no mayor?",
    "Of the films which Ada made, which is not long?",
    "Of these, which is not in Spain, France or Italy?",
    "Which drug is least likely to help?",
    "Which statement about owls is false?",
    "Which of the following is Incorrect?",
    "Which of these is Not a river?",
    "Which of These Is Not a River?",
    "WHICH OF THESE IS NOT A RIVER?",
    "Which of these, if any, is not a river?",
    "Which of these is not\na river?",
    "Which river does not flow through St. Louis?",
    "Which album is Nothing But Love not on?",
    "What did Quill, Rusk and Sarn not write?",
    "Name a river that is not in Spain.",
    "Owls do not eat",
    "Which of these, according to the graph, does not own Avrel?",
    "Of these teams, which, if any, won't own Avrel?",
    "Which team, in 2020, did Ada not join?",
    "Who no longer owns Avrel?",
    "Who fails to own Avrel?",
    "Who doesnt own Avrel?",
    "Who owns no part of Avrel?",
    "Which club did not play vs. Arsenal?",
    'Which service is "not owned" by Bolux?',
    "Which town has NO mayor?",
    "Which town has no 24-hour shop?",
    "Which bird is unable to fly?",
    "Which cause of gout is unable to harm children?",
    "Which of these is a team that fails to own Avrel?",
]
PLAIN = [
    "",
    "Which river is not only long but also deep?",
    "Which river isn't just long?",
    "If it isn't raining, Ada goes where?",
    "Where do you go if you do not feel well?",
    "He did not sleep. What did he drink?",
    "he did not do it. what did he drink?",
    "Where can moss grow and not be disturbed?",
    "Which drug treats gout and does not need a prescription?",
    "What flows through Galdor, which is not a port?",
    "The mayor, who did not sleep, drank what?",
    "Which river (not counting canals) is the longest?",
    "Who directed Never Say Never Again?",
    "Who sang Can't Buy Me Love?",
    "Who wrote Tender Is Not the Night?",
    "What genre is No Country for Old Men?",
    'What does "not guilty" mean?',
    "Where does the forget-me-not grow?",
    "Who runs the not-for-profit clinic?",
    "Where are false teeth kept?",
    "Which knot is notable?",
    "If it isn't raining where does Ada go?",
    "What holds no more than ten people?",
    "Which river, not counting canals, is the longest?",
    "Who pays if Avrel fails to open?",
    "Where do you go without a ticket?",
    "Which enzyme produces NO?",
    "Who lives at no 10 Downing Street?",
    "Who wears no 10?",
    "Which disease makes you unable to sleep?",
    "Which drug treats children who fail to thrive?",
    "Which drug helps patients that are unable to sleep?",
    'What is "not guilty" in Latin?',
]


@pytest.mark.parametrize("question", DENYING + PLAIN)
def test_only_a_negation_in_the_clause_that_asks_turns_a_question_round(question):
    assert denies(question) == (question in DENYING)


@pytest.mark.parametrize(
    ("text", "denied"),
    [
        ("Ada has no Fever.", True),
        ("Signs: No Fever.", True),
        ("Who directed No Fever Tonight?", False),
        ("Nothing helps her Fever.", False),
        ("All are signs except Fever.", False),
    ],
)
def test_a_cue_reaches_the_words_after_it_unless_it_is_part_of_a_name(text, denied):
    start = text.index("Fever")
    assert Denials(text).covers(start, start + len("Fever")) == denied
