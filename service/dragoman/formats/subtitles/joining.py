"""Joining turns into sentences, in the order of time, past the signs and other speakers that come between them."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from dragoman.formats.passage import has_letter
from dragoman.formats.subtitles.cues import Turn, ends_sentence
from dragoman.formats.subtitles.language_change import changes_language

MAX_PAUSE_SECONDS, MAX_PAUSE_BEFORE_CAPITAL_SECONDS = 4.0, 1.0  # between two cues of one sentence
MAX_OVERLAP_SECONDS, MAX_OVERLAP_BEFORE_CAPITAL_SECONDS = 1.0, 0.25
MAX_COPY_PAUSE_SECONDS = 0.05  # about one frame
MAX_JOINED_CHARACTERS = 300  # for captions with no full stops
MAX_OPEN_SENTENCES = 4  # on one track
ROLL_UP_CHARACTERS = 12  # captions that roll up show each line twice. This many equal characters are taken for that
MIN_ROLLING_CUES, MIN_ROLLING_SHARE = 5, 0.6  # with so many overlaps, each cue stays up while the next is spoken
MIN_SIGN_LETTERS = 4
MIN_TELLING_TURNS, MAX_FULL_STOP_SHARE = 20, 0.02  # a file with so few full stops leaves them out on purpose
BREAKS_OFF, COMMAS = ("...", "…", "—", "–", "--"), ",，、،"

Track = tuple[str, str, str, bool]  # the style, layer and place that cues share, and whether they are signs


@dataclass(eq=False, slots=True)
class _Sentence:
    turns: list[Turn]
    length: int = 0


def join_turns(turns: Sequence[Turn]) -> Iterator[list[Turn]]:
    """Yield the groups of turns that are translated together. A copy is in none: its original lists it."""
    turns = _take_copies(sorted((turn for turn in turns if has_letter(turn.text)), key=lambda turn: turn.cue.start))
    _set_capitals_apart(turns)
    _part_caseless_cues(turns)
    yield from ([turn] for turn in turns if turn.stands_alone)
    joiner = _Joiner([turn for turn in turns if not turn.stands_alone])
    yield from (sentence.turns for sentence in joiner.sentences)


def _take_copies(turns: list[Turn]) -> list[Turn]:
    """Return the originals, and give each the turns that repeat it while it is shown, so that they will read alike."""
    originals: list[Turn] = []
    shown: dict[str, tuple[float, dict[object, Turn]]] = {}  # for each text: until when, and its originals by shape
    for turn in turns:
        end, by_shape = shown.get(turn.text, (0, {}))
        if not by_shape or turn.cue.start > end + MAX_COPY_PAUSE_SECONDS:
            end, by_shape = turn.end, {}
        shown[turn.text] = max(end, turn.end), by_shape
        shape = tuple((piece.role, piece.text) for piece in turn.pieces), bool(turn.gradient)
        if (original := by_shape.setdefault(shape, turn)) is not turn:
            original.copies.append(turn)
            original.end = max(original.end, turn.end)
            continue
        originals.append(turn)
        if len(by_shape) > 1:  # other tags need a passage of their own, which reads alike only if it has the same text
            turn.stands_alone = next(iter(by_shape.values())).stands_alone = True
    return originals


def _set_capitals_apart(turns: list[Turn]) -> None:
    """Take a turn in capitals with no final mark for a sign, unless most of the file is in capitals."""
    capitals = [turn for turn in turns if turn.text.isupper()]
    for turn in capitals if 2 * len(capitals) <= len(turns) else ():
        if len(turn.text) >= MIN_SIGN_LETTERS and turn.text[-1].isalnum():
            turn.stands_alone = True


def _part_caseless_cues(turns: list[Turn]) -> None:
    """End a sentence at each cue if the file has neither capitals nor full stops to tell, as is usual in Japanese."""
    stops = sum(turn.text.endswith((".", "。", "।", "۔")) and not turn.text.endswith("...") for turn in turns)
    if len(turns) >= MIN_TELLING_TURNS and stops <= MAX_FULL_STOP_SHARE * len(turns):
        for before, after in pairwise(turns):
            if after.text[0].lower() == after.text[0].upper() and before.text[-1] not in COMMAS:
                after.starts_sentence = after.starts_sentence or after.text[0].isalpha()


class _Joiner:
    """Adds each turn to a sentence that is open on its track, or else starts one."""

    def __init__(self, turns: list[Turn]) -> None:
        self.sentences: list[_Sentence] = []
        self._open: dict[Track, list[_Sentence]] = defaultdict(list)  # the latest is last
        self._latest_speech: dict[str, _Sentence] = {}  # by style
        self._rolling = _find_rolling_tracks(turns)
        for turn in turns:
            self._add(turn)

    def _add(self, turn: Turn) -> None:
        track = _track_of(turn)
        sentence = self._find_sentence(turn, track)
        # An earlier sentence stays open only if this turn was shown over it. Lower case must go on from something.
        may_interrupt = track not in self._rolling and (sentence is not None or not turn.text[0].islower())
        others = [other for other in self._open[track] if other is not sentence and _interrupts(other.turns[-1], turn)]
        if sentence is None:
            sentence = _Sentence([])
            self.sentences.append(sentence)
        self._open[track] = [*others, sentence][-MAX_OPEN_SENTENCES:] if may_interrupt else [sentence]
        sentence.turns.append(turn)
        sentence.length += len(turn.text)
        if not turn.cue.is_sign:
            self._latest_speech[turn.cue.style] = sentence

    def _find_sentence(self, turn: Turn, track: Track) -> _Sentence | None:
        def pause(sentence: _Sentence) -> float:
            return turn.cue.start - sentence.turns[-1].end

        is_rolling = track in self._rolling
        if found := [other for other in reversed(self._open[track]) if _continues(other, turn, is_rolling=is_rolling)]:
            return min(found, key=lambda sentence: abs(pause(sentence)))
        # Speech may move to another place in the middle of a sentence, to make room for a sign.
        latest = self._latest_speech.get(turn.cue.style)
        if not latest or turn.cue.is_sign or not turn.text[0].islower() or _overlaps(latest.turns[-1], turn):
            return None
        return latest if _continues(latest, turn, is_rolling=False) else None


def _track_of(turn: Turn) -> Track:
    return turn.cue.style, turn.cue.layer, turn.cue.place, turn.cue.is_sign


def _find_rolling_tracks(turns: list[Turn]) -> set[Track]:
    """Return the tracks on which most cues overlap the next, as those of automatic captions do."""
    tracks: dict[Track, list[Turn]] = defaultdict(list)
    for turn in turns:
        tracks[_track_of(turn)].append(turn)
    overlaps = Counter(
        track
        for track, members in tracks.items()
        for before, after in pairwise(members)
        if before.cue.start < after.cue.start and _overlaps(before, after) and not after.cue.is_sign
    )
    return {
        key for key, count in overlaps.items() if count >= max(MIN_ROLLING_CUES, MIN_ROLLING_SHARE * len(tracks[key]))
    }


def _overlaps(before: Turn, after: Turn) -> bool:
    return before.end - after.cue.start > MAX_OVERLAP_BEFORE_CAPITAL_SECONDS


def _interrupts(before: Turn, after: Turn) -> bool:
    return before.cue is not after.cue and _overlaps(before, after)


def _continues(sentence: _Sentence, after: Turn, *, is_rolling: bool) -> bool:
    before = sentence.turns[-1]
    earlier, later = before.text, after.text
    if after.starts_sentence or sentence.length >= MAX_JOINED_CHARACTERS or after.speaker not in ("", before.speaker):
        return False
    if len(later) > ROLL_UP_CHARACTERS and later[:ROLL_UP_CHARACTERS] in earlier[-MAX_JOINED_CHARACTERS:]:
        return False
    if ends_sentence(earlier) and not (earlier.endswith(BREAKS_OFF) and later[0].islower()):
        return False
    goes_on = later[0].islower() or earlier[-1] in COMMAS
    may_be_new = later[0].isupper() and not goes_on
    if (after.cue.is_sign and (not goes_on or _overlaps(before, after))) or (after.cue.place and may_be_new):
        return False
    pause = after.cue.start - before.end
    if pause > (MAX_PAUSE_BEFORE_CAPITAL_SECONDS if may_be_new else MAX_PAUSE_SECONDS):
        return False
    may_overlap = is_rolling or (not may_be_new and -pause < MAX_OVERLAP_SECONDS)
    if _overlaps(before, after) and not (
        may_overlap and before.cue.start < after.cue.start and before.end <= after.end
    ):
        return False
    return not changes_language(earlier, later)
