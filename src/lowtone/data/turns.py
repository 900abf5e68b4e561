"""The spans of an interview in which the participant alone speaks."""

import re
from bisect import bisect_right
from itertools import pairwise
from pathlib import Path

from lowtone.audio.source import Span
from lowtone.data import grids
from lowtone.data.cells import column_key, listing
from lowtone.data.sheets import read_columns
from lowtone.data.spans import subtract, union
from lowtone.data.turn_files import (
    MAX_TURNS_BYTES,
    TRANSCRIPT_NAMES,
    Turn,
    TurnFile,
    parse_turn_file,
    transcript_turns,
)
from lowtone.errors import LowtoneError

_PARTICIPANT_WORDS = frozenset({"participant", "patient", "subject", "interviewee", "par"})
_INTERVIEWER_WORDS = frozenset({"ellie", "interviewer", "clinician", "doctor", "therapist", "inv"})


def read_turn_file(path: Path) -> TurnFile:
    content = grids.read_bytes(path, MAX_TURNS_BYTES)
    if grids.is_workbook(content):
        return TurnFile(str(path), [transcript_turns(read_columns(path, known=TRANSCRIPT_NAMES))])
    return parse_turn_file(grids.decode_text(content, path), str(path))


def participant_spans(
    file: TurnFile, participant: str | None = None, *, recording: str = "", speaker: str = ""
) -> tuple[Span, ...]:
    """Where `participant` speaks and nobody else does.

    Without a name, the participant is whoever is called that, or else the only speaker. A name
    equal to the table's `speaker` counts too. `recording` is the audio file's stem.
    """
    readings = file.readings or [_of_recording(file, recording)]
    turns, name = _choose(readings, participant, speaker, file.name)
    if backwards := [turn.where for turn in turns if turn.end < turn.start]:
        raise LowtoneError(
            f"{file.name}, {backwards[0]}: the turn ends before it starts. Correct its times."
        )
    # "Ann - words" annotates Ann's speech. It is not a second voice.
    own_tier = re.compile(rf"{re.escape(name)}\W+(words?|phones?|syllables?)", re.IGNORECASE)
    spans = speech_of(name, [turn for turn in turns if not own_tier.fullmatch(turn.speaker or "")])
    if not spans:
        raise LowtoneError(
            f"In {file.name}, {name!r} never speaks alone. Check the name, and remove any tiers or "
            "labels that are not speakers."
        )
    return tuple(spans)


def speech_of(name: str, turns: list[Turn]) -> list[Span]:
    """One speaker's turns, with the pauses inside them, less anything that overlaps them."""
    key = _key(name)
    own: list[Span] = []
    rest: list[Span] = []
    others_marked = False
    for turn in turns:
        mine = turn.speaker is not None and _key(turn.speaker) == key
        (own if mine else rest).append((turn.start, turn.end))
        others_marked |= not mine and bool(turn.speaker) and turn.end > turn.start
    own, rest = union(own), union(rest)
    # Where no other voice is marked, a gap may be the interviewer and not a pause.
    if others_marked:
        ends = [end for _, end in rest]
        for (_, pause_start), (pause_end, _) in list(pairwise(own)):
            following = bisect_right(ends, pause_start)
            if following == len(rest) or rest[following][0] >= pause_end:
                own.append((pause_start, pause_end))
    return subtract(own, rest)


def _key(name: str) -> str:
    return column_key(name) or name


def _of_recording(file: TurnFile, stem: str) -> list[Turn]:
    if len(file.by_recording) == 1:
        return next(iter(file.by_recording.values()))
    if stem not in file.by_recording:
        raise LowtoneError(
            f"{file.name} covers {listing(list(file.by_recording))} but not {stem!r}. "
            "Name each recording there as its audio file, without the extension."
        )
    return file.by_recording[stem]


def _choose(
    readings: list[list[Turn]], participant: str | None, speaker: str, file_name: str
) -> tuple[list[Turn], str]:
    """The reading that names the participant, and that name as written."""
    names = [
        {_key(name): name for name in dict.fromkeys(t.speaker for t in turns) if name is not None}
        for turns in readings
    ]
    # A diariser's "1" or "2" is no evidence of being the table's person 1 or 2.
    own_id = {_key(speaker)} if speaker and not re.fullmatch(r"\D*0?\d", speaker) else set()
    wanted = {_key(participant)} if participant else _PARTICIPANT_WORDS | own_id
    for turns, present in zip(readings, names, strict=True):
        if len(found := present.keys() & wanted) == 1:
            return turns, present[found.pop()]
    everyone = [name for present in names for name in present.values()]
    if not everyone:
        raise LowtoneError(f"{file_name} holds no turns. Export the turns again.")
    alone = all(len(present) == 1 for present in names)
    if not participant and alone and _INTERVIEWER_WORDS.isdisjoint(map(_key, everyone)):
        return readings[0], everyone[0]
    cause = f"has no speaker {participant!r}" if participant else "does not say who is who"
    raise LowtoneError(
        f"{file_name} {cause}: it has {listing(everyone)}. Name the participant in a "
        "`participant` column or with --set data.participant=NAME."
    )
