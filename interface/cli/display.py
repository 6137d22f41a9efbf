"""Results as text for a terminal."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from tellapart.modeling.names import word_fact
from tellapart.storage.errors import printable

if TYPE_CHECKING:  # It imports torch, which commands that run no model do without.
    from tellapart.inference.results import Result

_BAR_WIDTH = 20
_EXPLANATION_MEASURES = {
    "names_right": "name the right choice",
    "favours_right": "favour the right choice",
    "claims_in_graph": "claims that are in the graph",
    "without_explanation": "simulator: no explanation",
    "explanation_alone": "simulator: explanation alone",
    "with_explanation": "simulator: both",
    "las": "leakage-adjusted simulatability",
}
_PROOFS_SHOWN, _FACTS_SHOWN = 5, 10


def format_links(text: str, links: Sequence[Mapping[str, Any]]) -> str:
    lines = [
        f"  {it['score']:.2f}  {it['span']} -> {it['node']}  ({it['match']}{', negated' * it['negated']})"
        for it in links
    ]
    return _joined([text, *(lines or ["  No links."])])


def format_answer(answered: "Result") -> str:
    if not answered.question.choices:
        return _joined(_open_lines(answered))
    lines = [f"Answer: {answered['answer']}", *answered.doubt_lines]
    for choice, probability, _ in answered.options:
        lines.append(f"  {probability:6.1%} {'#' * round(probability * _BAR_WIDTH):<{_BAR_WIDTH}} {choice}")
    if note := answered.key_note:
        lines.append(note)
    if "reasons" in answered:
        lines += ["Reasons:", *(f"  {it['text']}" for it in answered["reasons"])]
    evidence = answered["evidence"]
    if answered.topics:
        lines.append(f"Linked in the question: {', '.join(answered.topics)}")
    for key, title in (
        ("facts", "Facts for it, with how much its lead shrinks when each is deleted:"),
        ("facts_against", "Facts against it:"),
    ):
        if evidence[key]:
            lines += [title, *(f"  {fact['worth']:+6.2f} {fact['text']}{cited(fact)}" for fact in evidence[key])]
    if definitions := [f"  {text}" for text in evidence.get("definitions", ()) if text]:
        lines += ["Definitions:", *definitions]
    if "passages" in evidence and (passages := evidence["passages"][answered["prediction"]]):
        lines += ["Passages read for it:", *(f"  {text}" for text in passages)]
    if evidence.get("explanation"):
        lines.append(f"Explanation (generated): {evidence['explanation']}")
    if note := answered.note:
        lines.append(note)
    return _joined(lines)


def cited(fact: Mapping[str, Any]) -> str:
    return f"  [{fact['source']}]" if fact["source"] else ""


def _open_lines(answered: "Result") -> list[str]:
    lines = [f"Read as: {answered['reading']}"] * bool(answered["reading"])
    if answered["answer"] is None:
        lines += [f"No answer. {answered['note']}", *(it["text"] for it in answered["doubts"])]
        if unsaid := [f'"{it}"' for it in answered["not_understood"] if it not in answered["note"]]:
            lines.append(f"Not understood: {', '.join(unsaid)}")
        suggested = [f"  {it['question']}" for it in answered["suggestions"]]
        return lines + ["Did you mean:"] * bool(suggested) + suggested
    names = [it["name"] for it in answered["answers"]]
    lines += [f"Answer: {'; '.join(names)}", *answered.doubt_lines]
    for answer in answered["answers"][:_PROOFS_SHOWN]:
        lines.append(f"  {answer['probability']:6.1%} {answer['name']}")
        facts = answer["facts"][:_FACTS_SHOWN]
        lines += [f"{'':11}{word_fact(it['head'], it['relation'], it['tail'])}{cited(it)}" for it in facts]
        if more := len(answer["facts"]) - len(facts):
            lines.append(f"{'':11}--json and --report give {more:,} more.")
    if counted := answered["counted"]:
        lines.append(f"Counted: {'; '.join(counted[:_PROOFS_SHOWN])}{'; ...' * (len(counted) > _PROOFS_SHOWN)}")
    if len(names) > _PROOFS_SHOWN:
        lines.append(f"--json and --report also give the facts for the other {len(names) - _PROOFS_SHOWN:,}.")
    return lines + [answered["note"]] * bool(answered["note"])


def format_ratings(summary: Mapping[str, Any]) -> str:
    def cells(values: Mapping[str, float | None], form: str) -> str:
        return "".join(f"{'-' if it is None else format(it, form):>16}" for it in values.values())

    lines = ["".join(f"{name:>16}" for name in summary["alpha"])]
    lines += [f"{cells(shares, '.1%')}  {name}" for name, shares in summary["systems"].items()]
    return _joined([*lines, f"{cells(summary['alpha'], '.2f')}  Krippendorff's alpha (raters: {summary['raters']})"])


def format_evaluation(report: Mapping[str, Any]) -> str:
    if "hits_at_1" in report:
        return _joined(_open_score_lines(report))
    if "sweeps" in report:
        return _joined(_sweep_lines(report))
    lines = [line for one in (*report.get("models", ()), report) for line in _model_lines(one)]
    for pair in report.get("comparisons", ()):
        lines.append(
            f"{pair['first']} against {pair['second']}: {100 * pair['difference']:+.1f} points "
            f"(paired {_verdict(pair)})"
        )
    return _joined(lines)


def _open_score_lines(report: Mapping[str, Any]) -> list[str]:
    def reasons(declined: Mapping[str, int]) -> str:
        return ", ".join(f"{reason} {count:,}" for reason, count in declined.items()) or "none"

    lines = [f"{report['model']} on open questions" + ": none can be scored." * (not report["n"])]
    if report["n"]:
        counts = {"right": report["right"], "wrong": report["wrong"], "declined": sum(report["declined"].values())}
        lines += [f"  {name:<22}{count / report['n']:.1%} ({count:,})" for name, count in counts.items()]
        lines.append(f"  {'hits@1':<22}{_accuracy({**report, 'accuracy': report['hits_at_1']})}")
        lines.append(f"  {'F1':<22}{report['f1']:.1%}")
        lines.append(f"  {'coverage':<22}{report['coverage']:.1%} (declined: {reasons(report['declined'])})")
    if (others := report["unanswerable"])["n"]:
        share = sum(others["declined"].values()) / others["n"]
        lines.append(f"  {'unanswerable':<22}{share:.1%} of {others['n']:,} declined ({reasons(others['declined'])})")
    return lines + _overlap_lines(report)


def _sweep_lines(report: Mapping[str, Any]) -> list[str]:
    lines = []
    for one in report["sweeps"]:
        spread = "" if one["std"] is None else f" ± {100 * one['std']:.1f}"
        lines += [
            f"{one['model']} on {one['split']}: {one['accuracy']:.1%}{spread} (seeds: {len(one['by_seed'])})",
            f"  {'row, chosen on dev':<22}{one['row']}",
            f"  {'ensemble':<22}{_accuracy(one['ensemble'])}",
            *_caveats(one),
        ]
    for pair in report["comparisons"]:
        over_seeds = "the seeds show no spread to test" if pair["p_value"] is None else f"over seeds {_verdict(pair)}"
        lines.append(
            f"{pair['first']} against {pair['second']}: {100 * pair['difference']:+.1f} points ({over_seeds}; "
            f"ensembles' paired {_verdict(pair['ensembles'])})"
        )
    return lines


def _verdict(test: Mapping[str, Any]) -> str:
    return f"p = {test['p_value']:.2g}" + ", within noise" * (test["p_value"] >= 0.05)


def _overlap_lines(report: Mapping[str, Any]) -> list[str]:
    """Beside the headline figure, the one that it is not."""
    if "with_overlap" not in report:
        return []
    whole, clean = report["with_overlap"], report["without_overlap"]
    if report["n"] < whole["n"]:
        return [
            f"  {whole['n'] - report['n']:,} questions were trained on, and are left out. With them: {_accuracy(whole)}"
        ]
    without = _accuracy(clean) if clean["n"] else "none is left"
    return [f"  {whole['n'] - clean['n']:,} of these questions were trained on. Without them: {without}"]


def _caveats(report: Mapping[str, Any]) -> list[str]:
    lines = _overlap_lines(report)
    if "oracle" in report:
        lines.append(f"  This is an oracle: it reads {report['oracle']}, which gives the answer away.")
    if "explanation_protocol" in report:
        lines.append(f"  {'explanation protocol':<22}{report['explanation_protocol']}")
    return lines


def _model_lines(report: Mapping[str, Any]) -> list[str]:
    title = f"{report['model']} on {report['split']}"
    if "rouge1" in report:
        named, metrics = {"generated": report, **report["baselines"]}, report["baselines"]["template"]
        lines = [f"{title}, {report['n']:,} questions", f"  {'':<22}" + "".join(f"{name:>10}" for name in metrics)]
        lines += [f"  {name:<22}" + "".join(f"{100 * it[key]:10.1f}" for key in metrics) for name, it in named.items()]
        if (right := report["first_choice_right"]) is not None:
            lines.append(f"  The first choice mentioned is the right one in {right:.1%}.")
        return lines + _explanation_lines(report)
    if "favours_right" in report:
        return [f"{title}, {report['n']:,} questions", *_explanation_lines(report)]
    if not report["n"]:
        lacking = "is new to the model" if "with_overlap" in report else "has an answer"
        return [f"{title}: no question {lacking}, so there is no accuracy.", *_overlap_lines(report)]
    lines = [f"{title}: {_accuracy(report)}"]
    if "linker_accuracy" in report:
        return [*lines, f"  The linker's top three: {report['linker_accuracy']:.1%}"]
    lines += _caveats(report)
    lines.append(f"  {'calibration error':<22}{report['calibration_error']:.1%}")
    lines += [f"  {name:<22}{_accuracy(scores)}" for name, scores in report["slices"].items() if scores["n"]]
    if "controls" in report:
        lines += ["  Controls", *(f"    {name:<20}{accuracy:.1%}" for name, accuracy in report["controls"].items())]
        lines.append(f"  {report['verdict']}")
    return lines + _explanation_lines(report)


def _explanation_lines(report: Mapping[str, Any]) -> list[str]:
    if not (measures := report.get("explanations")) or not measures["n"]:
        return []
    columns = [{**it, **(it["simulatability"] or {})} for it in (measures["text"], measures["template"])]
    head = f"Explanations of {measures['n']:,} questions"
    lines = [f"  {head:<42}{'these':>10}{'template':>10}"]
    for key, title in _EXPLANATION_MEASURES.items():
        if key in columns[0]:
            shown = ("-" if it[key] is None else f"{it[key]:.1%}" for it in columns)
            lines.append(f"    {title:<40}" + "".join(f"{it:>10}" for it in shown))
    return lines


def _accuracy(scores: Mapping[str, Any]) -> str:
    low, high = scores["interval"]
    return f"{scores['accuracy']:.1%} of {scores['n']:,} (95% interval {low:.1%} to {high:.1%})"


def _joined(lines: Sequence[str]) -> str:
    # A line break inside a name could otherwise pass for a line of ours.
    return "\n".join(printable(line).replace("\n", "\\n") for line in lines)
