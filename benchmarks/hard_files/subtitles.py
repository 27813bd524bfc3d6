"""Costly files of subtitles."""

from benchmarks.hard_files.samples import MANY_TAGS, SampleFile, text_file

CUE = "1\n00:00:01,000 --> 00:00:02,000\n"
VTT_CUE = "WEBVTT\n\n00:01.000 --> 00:02.000\n"
ASS_EVENT = "Dialogue: 0,0:00:01.00,0:00:02.00,Default,,0,0,0,,"
HARD_FILES: dict[str, SampleFile] = {
    "srt with one long cue": SampleFile("cue.srt", "srt", lambda: CUE.encode() + b"a word or two more\n" * MANY_TAGS),
    "vtt with many tags": SampleFile("tags.vtt", "vtt", lambda: (VTT_CUE + "<00:01.500>word " * MANY_TAGS).encode()),
    "ass with many tags": SampleFile(
        "tags.ass", "ass", lambda: (ASS_EVENT + r"{\i1}a{\i0} " * (MANY_TAGS // 2)).encode()
    ),
    "ass with many layers": text_file("layers.ass", "ass", "[Events]\n", ASS_EVENT + "{\\pos(10,20)\\blur2}Go\n"),
}
