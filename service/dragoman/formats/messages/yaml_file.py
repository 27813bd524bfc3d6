"""YAML files of messages, as in Rails, Symfony and Hugo."""

from collections.abc import Iterator
from functools import partial

from dragoman.formats.base import Languages, is_language
from dragoman.formats.messages.message_file import MessageFile
from dragoman.formats.messages.yaml_scalars import Scalar, YamlError, find_scalars, write_scalar
from dragoman.formats.passage import is_prose
from dragoman.text.edits import Edit


class Yaml(MessageFile):
    """A YAML file, whose strings are translated at any depth. An alias shares the translation of its anchor."""

    NAME, MARKUP_CHARACTERS = "YAML", "\n\r,[{\\%<"

    def _find_passages(self) -> None:
        self._top_level: list[Scalar] = []  # the first two keys or values there
        try:
            for scalar in find_scalars(self.source, self.options.max_depth):
                self._add_scalar(scalar)
        except YamlError as error:
            if error.is_too_deep:
                self._check_depth(self.options.max_depth + 1, error.offset)
            raise self._syntax_error(min(error.offset, len(self.source) - 1), str(error)) from None

    def _add_scalar(self, scalar: Scalar) -> None:
        if scalar.depth == 1 and len(self._top_level) < 2:
            self._top_level.append(scalar)
        if scalar.is_key:
            return
        if scalar.is_string:
            self._add_value((scalar.start, scalar.end), scalar.key, scalar.text, partial(write_scalar, scalar))
        elif is_prose(scalar.text):
            self._report_skipped(scalar.start, scalar.end, scalar.text)

    def _metadata_edits(self, languages: Languages) -> Iterator[Edit]:
        """Rename the one key at the top if it is the source language, as in Rails."""
        match self._top_level:
            case [root] if root.is_key and is_language(root.text, languages.source):
                yield Edit(root.start, root.end, write_scalar(root, languages.target))
