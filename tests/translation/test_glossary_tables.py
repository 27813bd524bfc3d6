"""Glossary files that name their languages."""

import pytest

from dragoman.errors import DragomanError
from dragoman.translation.glossary_files import read_glossary, read_server_terms

TWO_PAIRS = "door,Tür,EN,DE\ndoor,porte,EN,FR\nTür,door,DE,EN\n"


@pytest.fixture
def read(tmp_path):
    def write_and_read(content, source="en", target="de"):
        (tmp_path / "terms.csv").write_text(content, "utf-8")
        return read_glossary(tmp_path / "terms.csv", source, target)

    return write_and_read


@pytest.mark.parametrize("source", ["en-GB", "auto"])
@pytest.mark.parametrize(
    "content",
    [
        *("door,Tür,EN,DE", "door\tTür\ten-US\tde_DE", "English;German;door;Tür", "door,en,Tür,de", "door,Tür,de"),
        *("EN,DE\ndoor,Tür", "en,de\ndoor,Tür", "eng;deu\ndoor;Tür", "English (US),Deutsch\ndoor,Tür"),
        *("Englisch,Deutsch\ndoor,Tür", "DE,EN\nTür,door", "Term,Translation,Note\ndoor,Tür,of a house"),
        *("source,target,source_lang,target_lang\ndoor,Tür,en,de\ndoor,porte,en,fr", "EN,DE,Notes\ndoor,Tür,a noun"),
        *("Our terms\nMade by,Ann\n\nEN,,DE\ndoor,,Tür", "door,Tür,EN,DE,a noun"),
        *(TWO_PAIRS, ",EN,DE\n,door,Tür\n,EN,DE\n"),
    ],
)
def test_the_names_of_languages_are_not_terms(read, content, source):
    assert read(content, source) == {"door": "Tür"}


@pytest.mark.parametrize("row", ["it,es", "English,Englisch", "is,ist", "no,nein", "in,en", "source,Quelle"])
def test_a_first_term_may_look_like_a_header(read, row):
    assert read(f"{row}\ndoor,Tür") == dict([row.split(","), ("door", "Tür")])
    assert read(f"{row},EN,DE\ndoor,Tür,EN,DE") == dict([row.split(","), ("door", "Tür")])


def test_the_pair_at_hand_chooses_the_columns_or_the_rows(read, tmp_path):
    assert read("en,de,fr\ndoor,Tür,porte\nkey,Taste,", "de", "fr") == {"Tür": "porte"}
    assert read(TWO_PAIRS, "auto", "fr") == {"door": "porte"}
    assert read_server_terms([f"de:en={tmp_path / 'terms.csv'}"]) == {("de", "en"): {"Tür": "door"}}


@pytest.mark.parametrize(
    ("content", "source", "message"),
    [
        ("door,porte,EN,FR", "en", "has terms for English to French, but no terms from English to German"),
        ("EN,FR\ndoor,porte", "auto", "has columns for English, French, but no terms into German"),
        ("door,Tür,EN,DE\nporte,Tür,FR,DE", "auto", "English to German, French to German. Choose .* --from"),
        ("EN,DE,FR\ndoor,Tür,porte", "auto", "--from"),
        ("door,Tür,EN,DE\nkey,Taste,a noun,DE", "en", "line 2"),
        ("door,EN,DE", "en", "line 1: 'door,EN,DE' is not a term and its translation"),
        ("EN,DE\n", "en", "no terms"),
    ],
)
def test_a_file_for_other_languages_is_refused_with_the_cause(read, content, source, message):
    with pytest.raises(DragomanError, match=message):
        read(content, source)
