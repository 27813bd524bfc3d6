"""The protocols of LibreTranslate and DeepL, so that their clients work with only a new URL."""
