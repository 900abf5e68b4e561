import time
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st
from parselmouth.praat import call

from lowtone.data.turn_files import MAX_TURNS_BYTES, parse_turn_file
from lowtone.data.turns import participant_spans, read_turn_file
from lowtone.errors import LowtoneError

TURNS = [(0, 2, "Ann"), (1.5, 4, "Bö"), (5, 6, "Bö"), (7, 8, "Ann"), (9, 10, "Bö")]
SPANS = ((2, 6), (9, 10))


def transcript(turns):
    rows = [f'{start}\t{end}\t{name}\t"so, well' for start, end, name in turns]
    return "\n\n".join(["start_time\tstop_time\tspeaker\tvalue", *rows])


def rttm(turns, recording="talk"):
    line = "SPEAKER {} 1 {} {} <NA> <NA> {} <NA> <NA>\n"
    return ";; note\n" + "".join(line.format(recording, a, b - a, name) for a, b, name in turns)


def audacity(turns):
    return "".join(f"{a:f}\t{b:f}\t{name}\r\n\\\t100\t900\r\n" for a, b, name in turns)


def spans(text, *name, **hints):
    return participant_spans(parse_turn_file(text, "file"), *name, **hints)


def textgrid(path, tiers, save):
    grid = call("Create TextGrid", 0, 11, " ".join([*tiers, "bell"]), "bell")
    for tier, intervals in enumerate(tiers.values(), 1):
        for edge in {edge for start, end, _ in intervals for edge in (start, end)} - {0}:
            call(grid, "Insert boundary", tier, edge)
        for start, _, text in intervals:
            index = call(grid, "Get interval at time", tier, start + 0.01)
            call(grid, "Set interval text", tier, index, text)
    call(grid, "Insert point", len(tiers) + 1, 3, "ding")
    call(grid, save, str(path))
    return read_turn_file(path)


@pytest.mark.parametrize("write", [transcript, rttm, audacity])
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_pauses_stay_and_overlap_goes(tmp_path, write, encoding):
    (tmp_path / "turns.txt").write_bytes(write(TURNS).encode(encoding))
    assert participant_spans(read_turn_file(tmp_path / "turns.txt"), "bö") == SPANS


@pytest.mark.parametrize("save", ["Save as text file", "Save as short text file"])
def test_textgrids_that_praat_wrote(tmp_path, save):
    said = 'say "3" ! [4]\n5'
    tiers = {name: [(a, b, said) for a, b, who in TURNS if who == name] for name in ("Ann", "Bö")}
    tiers["Bö-words"] = tiers["Bö"]
    assert participant_spans(textgrid(tmp_path / "a", tiers, save), "Bö") == SPANS
    labelled = textgrid(tmp_path / "b", {"who": [(0, 2, "Ann"), (2, 4, "Bö"), *TURNS[2:]]}, save)
    assert participant_spans(labelled, "Bö") == SPANS
    with pytest.raises(LowtoneError, match="'who', 'Ann', 'Bö'"):
        participant_spans(labelled)
    with pytest.raises(LowtoneError, match="damaged TextGrid"):
        spans((tmp_path / "a").read_text("utf-16")[:-30], "Bö")


def test_gaps_are_not_pauses_where_only_the_participant_is_marked():
    assert spans("1,5\t2,5\t\n4\t5\t\n") == ((1.5, 2.5), (4, 5))


def test_the_participant_is_found_only_when_beyond_doubt():
    assert spans(audacity([(0, 1, "Ellie"), (1, 2, "Participant")])) == ((1, 2),)
    assert spans(audacity([(0, 1, "Ann"), (1, 2, "P017")]), speaker="P017") == ((1, 2),)
    for turns in ([(0, 1, "1"), (1, 2, "2")], [(0, 1, "Interviewer")]):
        with pytest.raises(LowtoneError, match="does not say who is who"):
            spans(audacity(turns), speaker="1")


def test_one_rttm_for_several_recordings():
    text = rttm(TURNS, "a") + rttm([(3, 4, "Bö")], "b")
    assert spans(text, "Bö", recording="b") == ((3, 4),)
    with pytest.raises(LowtoneError, match="covers 'a', 'b' but not 'c'"):
        spans(text, "Bö", recording="c")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (audacity([(0, 1, "Ann"), (1, 2, "Cy")]), "no speaker 'Bö': it has 'Ann', 'Cy'"),
        (audacity([(3, 2, "Bö")]), "line 1: the turn ends before it starts"),
        (audacity([(0, 5, "Ann"), (1, 2, "Bö")]), "never speaks alone"),
        ("0\t1\tBö\nx\t2\tBö", "line 2: 'x' is not a time"),
        ("start,end,who\n0,1,Bö", "start_time, stop_time and speaker"),
        ("start\tend\tspeaker\n0.5\t1,500\tBö", "for decimals or for thousands"),
        ("\n", "is empty"),
    ],
)
def test_refusals_name_the_cause(text, cause):
    with pytest.raises(LowtoneError, match=cause):
        spans(text, "Bö")


def test_size_and_speed(tmp_path):
    with (tmp_path / "big").open("wb") as file:
        file.truncate(MAX_TURNS_BYTES + 1)
    with pytest.raises(LowtoneError, match="limit of 16 MB"):
        read_turn_file(tmp_path / "big")
    text = rttm([(2 * i, 2 * i + 1, "AAB"[i % 3]) for i in range(30_000)])
    started = time.process_time()
    assert len(spans(text, "A")) == 10_000
    assert time.process_time() - started < 3


turn = st.tuples(st.integers(0, 30), st.integers(1, 6), st.sampled_from("PPIJ"))


@given(st.lists(turn, min_size=1, max_size=10), st.sampled_from([transcript, rttm, audacity]))
def test_against_second_by_second_rules(drawn, write):
    turns = [(start, start + length, name) for start, length, name in drawn]
    own, other = (
        {t for a, b, name in turns for t in range(a, b) if (name == "P") == mine}
        for mine in (True, False)
    )
    expected = own - other
    for second in set(range(min(own), max(own))) - own if own and other else ():
        pause = range(max(t for t in own if t < second) + 1, min(t for t in own if t > second))
        if other.isdisjoint(pause):
            expected.add(second)
    if expected:
        found = spans(write(turns), "P")
        assert [t for a, b in found for t in range(int(a), int(b))] == sorted(expected)
    else:
        with pytest.raises(LowtoneError):
            spans(write(turns), "P")


@given(
    st.sampled_from(["", '"ooTextFile"\n"TextGrid"\n', "SPEAKER a 1 0", "start,end,speaker\n"]),
    st.text('012.,-e \t\n"P\\', max_size=60),
)
def test_any_text_gives_valid_spans_or_a_clear_error(opening, rest):
    with suppress(LowtoneError):
        edges = [edge for span in spans(opening + rest) for edge in span]
        assert edges == sorted(set(edges))
        assert edges[0] >= 0
