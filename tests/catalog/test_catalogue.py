"""The catalogue's data, and the command that lists it."""

import re
import warnings

import pytest
import typer

from benchmarks import check_catalogue
from dragoman.catalog.catalogue import load_catalogue
from dragoman.catalog.directions import find_direction
from dragoman.catalog.pairs import PairSet
from dragoman.cli.languages import languages
from dragoman.text.languages import canonical_language
from dragoman_model.checkpoint import load_checkpoint, locate

CATALOGUE = load_catalogue()


def test_many_languages_go_both_ways_under_licences_that_allow_commercial_use():
    assert len(CATALOGUE.languages) >= 55
    assert all(canonical_language(code) == code for code in CATALOGUE.languages)
    entries = [CATALOGUE.find(pair) for code in CATALOGUE.languages for pair in (("en", code), (code, "en"))]
    assert {CATALOGUE.models[entry.model].licence for entry in entries} <= {"apache-2.0", "cc-by-4.0", "mit"}
    assert not [name for name in CATALOGUE.models if re.search(r"jap|en-hi$|big-en-ko|big-ko-en|mt-en-mul", name)]


@pytest.mark.parametrize(
    ("pair", "model", "tag"),
    [
        (("en", "ja"), "facebook/m2m100_418M", "ja"),
        (("en", "fr"), "Helsinki-NLP/opus-mt-tc-big-en-fr", None),
        (("en", "no"), "Helsinki-NLP/opus-mt-tc-big-en-gmq", "nob"),
        (("en", "nb"), "Helsinki-NLP/opus-mt-tc-big-en-gmq", "nob"),
        (("en", "zh"), "Helsinki-NLP/opus-mt-en-zh", "cmn_Hans"),
    ],
)
def test_the_model_for_a_pair(pair, model, tag):
    assert (CATALOGUE.find(pair).model, CATALOGUE.find(pair).target_tag) == (model, tag)


def test_the_command_lists_each_direction_and_what_is_on_disk(hub, capsys):
    locate("Helsinki-NLP/opus-mt-en-zh")
    languages(["zh", "JA"])
    rows = [re.split(r"  +", line) for line in capsys.readouterr().out.splitlines()]
    assert rows[1] == ["en:zh", "English to Chinese", "Helsinki-NLP/opus-mt-en-zh", "30.2", "309", "apache-2.0", "yes"]
    assert [(row[0], row[-1]) for row in rows[2:]] == [
        *[("zh:en", "no, but zh-en is")],
        *[("en:ja", "no"), ("ja:en", "no")],
    ]
    languages()
    assert len(capsys.readouterr().out.splitlines()) == 1 + 2 * len(CATALOGUE.languages)


def test_a_set_of_pairs_answers_without_listing_them():
    codes, pairs = [str(number) for number in range(50_000)], PairSet([("en", "7"), ("x", "en")])
    pairs.add_every_pair(codes, codes)  # listing these would never end
    assert (("3", "4") in pairs, ("3", "3") in pairs, ("en", "4") in pairs, bool(pairs)) == (True, False, False, True)
    hops = pairs.hops_to("7", may_pivot=True)
    assert (len(hops), hops["3"], hops["x"]) == (50_001, (("3", "7"),), (("x", "en"), ("en", "7")))


@pytest.mark.parametrize(
    ("model", "name", "pair", "tags"),
    [
        ("m2m-100", "facebook/m2m100_418M", ("en", "ja"), ["__en__", "__ja__"]),
        ("m2m-100", "", ("nb", "nso"), ["__no__", "__ns__"]),
        ("nllb", "", ("de", "en"), ["deu_Latn", "eng_Latn"]),
    ],
)
def test_a_multilingual_model_gets_its_own_tags_for_a_pair(folder_of, model, name, pair, tags):
    checkpoint = load_checkpoint(folder_of(model))
    direction = find_direction(checkpoint, pair, name)
    assert checkpoint.tokenizer.source.spell([*direction.prefix, *direction.target_prefix]) == tags
    assert "directions" not in vars(checkpoint.tokenizer)  # which would list every pair


def test_the_check_of_the_catalogue_reports_each_direction(hub, capsys):
    with pytest.raises(typer.Exit) as stop, warnings.catch_warnings(action="ignore"):
        check_catalogue.main("de,zh")
    results = {pair: result for pair, _, result in (line.split("\t") for line in capsys.readouterr().out.splitlines())}
    assert stop.value.exit_code == 1
    assert "failed its self-test" in results["en:de"]
    assert "could not be downloaded" in results["de:en"]
    # The bundled weights agree with transformers, but are smaller than the model whose name they have here.
    assert ("Its d_model is" in results["zh:en"], "transformers" in results["zh:en"]) == (True, False)
