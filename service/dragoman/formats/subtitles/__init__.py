"""SRT, WebVTT and ASS subtitles. `document` tells the way from cues to sentences and back."""
