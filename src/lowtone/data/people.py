"""Checks that need all of a person's rows: one id, one label a visit, one split, one fold."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator
from operator import attrgetter

from lowtone.data.cells import listing
from lowtone.data.dataset import Problem, Recording

Conflict = tuple[Problem, list[Recording]]


def conflicts(recordings: list[Recording]) -> Iterator[Conflict]:
    """Each contradiction, with the recordings that it makes unsafe to use."""
    yield from _disagreements(
        recordings,
        lambda each: _id_key(each.speaker),
        lambda each: each.speaker,
        "similar ids",
        "The speaker ids {values} differ only in letter case, punctuation or leading zeros.",
        "If they are one person, spell them alike; if not, rename one.",
    )
    yield from _disagreements(
        recordings,
        lambda each: (each.speaker, each.visit),
        lambda each: None if each.label is None else ("control", "depressed")[each.label],
        "two labels",
        "Speaker {speaker} is labelled both {values} at one visit.",
        "Correct the label, or tell the visits apart in a `visit` column.",
    )
    for name in ("split", "fold"):
        yield from _disagreements(
            recordings,
            lambda each: each.speaker,
            attrgetter(name),
            f"person in two {name}s",
            f"Speaker {{speaker}} is in the {name}s {{values}}, so a known voice is tested.",
            f"Put all of a person's rows in one {name}.",
        )


def _id_key(speaker: str) -> Hashable:
    # A column of numbers with a blank in it is often saved as 7.0.
    text = re.sub(r"^(\d+)[.,]0+$", r"\1", unicodedata.normalize("NFKC", speaker).casefold())
    return tuple(run.lstrip("0") for run in re.findall(r"\d+|[^\W\d_]+", text)) or text


def _disagreements(
    recordings: list[Recording],
    group_of: Callable[[Recording], Hashable],
    value_of: Callable[[Recording], str | None],
    kind: str,
    message: str,
    remedy: str,
) -> Iterator[Conflict]:
    groups: dict[Hashable, list[Recording]] = defaultdict(list)
    for recording in recordings:
        if recording.speaker and value_of(recording) is not None:
            groups[group_of(recording)].append(recording)
    for group in groups.values():
        first = {str(value_of(each)): each for each in reversed(group)}
        if len(first) > 1:
            shown = {id(each) for each in first.values()}
            where = " and ".join([each.where for each in group if id(each) in shown][:12])
            speaker = group[0].speaker
            text = message.format(speaker=listing([speaker]), values=listing(sorted(first)))
            yield Problem("error", kind, where, text, remedy, speaker), group
