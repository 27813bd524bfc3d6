"""Builders of subtitle files. A cue is its text, or a tuple of its start, its end and its text."""

ASS_HEADER = """[Script Info]
; Made for a test
Title: The long letter
ScriptType: v4.00+

[V4+ Styles]
Format: Name, Fontname, Fontsize, PrimaryColour, Bold, Italic, Alignment
Style: Default,Arial,20,&H00FFFFFF,0,0,2
Style: Sign,Arial,30,&H0000FFFF,-1,0,8

[Events]
Format: Layer, Start, End, Style, Name, MarginL, MarginR, MarginV, Effect, Text
"""


def _timed(cues, pause):
    """Give each cue that has no times one second, after the one before and a pause."""
    for number, cue in enumerate(cues):
        yield (number * (1 + pause), number * (1 + pause) + 1, cue) if isinstance(cue, str) else cue


def srt(*cues, pause=0, point=","):
    blocks = (
        f"{number}\n" + f"00:00:{start:06.3f} --> 00:00:{end:06.3f}".replace(".", point) + f"\n{text}\n"
        for number, (start, end, text) in enumerate(_timed(cues, pause), start=1)
    )
    return "\n".join(blocks)


def vtt(*cues, pause=0):
    return "WEBVTT\n\n" + srt(*cues, pause=pause, point=".")


def event(start, end, text, *, layer=0, style="Default", name="", effect=""):
    return f"Dialogue: {layer},0:00:{start:05.2f},0:00:{end:05.2f},{style},{name},0,0,0,{effect},{text}\n"


def ass(*cues, pause=0):
    return ASS_HEADER + "".join(event(*cue) for cue in _timed(cues, pause))


def typical_ass():
    events = [
        event(1, 3, r"I have {\i1}read{\i0} the long letter,", name="Ann"),
        event(3, 5, r"and I will answer it\Nin the café tomorrow.", name="Ann"),
        event(6, 8, r"- Is it true?\N- It is.{a note}"),
        "Comment: 0,0:00:00.00,0:00:00.00,Default,,0,0,0,,The signs begin here\n",
        event(2, 4, r"{\pos(100,50)\p1}m 0 0 l 100 0 100 40 0 40", style="Sign"),
        event(2, 4, r"{\pos(100,50)\bord4}Railway station", layer=1, style="Sign"),
        event(2, 4, r"{\pos(100,50)\bord0}Railway station", layer=2, style="Sign"),
    ]
    return (ASS_HEADER + "".join(events)).encode()


BUILDERS = {"srt": srt, "vtt": vtt, "ass": ass}
SAMPLES = {"ass": typical_ass}
