"""Costly files of subtitles."""

from benchmarks.hard_files.samples import MANY_TAGS, SampleFile

CUE = "1\n00:00:01,000 --> 00:00:02,000\n"
VTT_CUE = "WEBVTT\n\n00:01.000 --> 00:02.000\n"
HARD_FILES: dict[str, SampleFile] = {
    "srt with one long cue": SampleFile("cue.srt", "srt", lambda: CUE.encode() + b"a word or two more\n" * MANY_TAGS),
    "vtt with many tags": SampleFile("tags.vtt", "vtt", lambda: (VTT_CUE + "<00:01.500>word " * MANY_TAGS).encode()),
}
