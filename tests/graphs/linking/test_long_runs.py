import time
import tracemalloc

from tellapart import compile_graph, look_up


def test_a_long_run_of_marks_is_linked_in_no_long_time(tmp_path):
    linker = compile_graph([("fish", "lives in", "river")], tmp_path / "graph").linker
    linker.link("Where do fish (or eels) live?")
    for marks in ("=", "*", "(", "!?", "'", "=-"):
        run, start = marks * 3000, time.process_time()
        assert {it.text for it in linker.link(f"{run} fish {run}x{run} river")} == {"fish", "river"}
        assert time.process_time() - start < 1, marks


def test_memory_does_not_grow_with_the_square_of_a_names_length(tmp_path):
    compile_graph([("fish", "lives in", "a slow and muddy river")], tmp_path / "first")  # It loads the word lists.
    name = " ".join(["river", "stone", "cloud", "field"] * 2000)
    tracemalloc.start()
    try:
        graph = compile_graph([("paper", "has abstract", name)], tmp_path / "graph")
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 20_000_000  # All the name's prefixes would take 190 MB.
    assert look_up(graph, name) and graph.linker.link_whole(name)
