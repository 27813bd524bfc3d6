"""`Translator`, and through it the registry and the pipeline, on small models."""

import asyncio
import multiprocessing
import subprocess
import sys
import threading
import weakref

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import dragoman
from dragoman import DragomanError, Translator
from dragoman_model.decoding.interface import Hypothesis
from tests.support import SENTENCES, tiny, without_word_lists
from tests.support.text_tasks import text_task_of


@pytest.fixture(scope="module", autouse=True)
def _no_word_lists():
    with without_word_lists():
        yield


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    root = tmp_path_factory.mktemp("catalog")
    tiny.save_marian(root / "first")
    tiny.save_marian(root / "second", activation_function="relu")
    tiny.save_marian(root / "scripts", languages=("zh+zh-Hant", "en"))
    tiny.save_marian(root / "french", languages=("fra", "deu"))
    tiny.save_marian(root / "chinese", languages=("eng", "zho"), tags=[">>cmn<<", ">>cmn_Hans<<", ">>cmn_Hant<<"])
    return root


@pytest.fixture(scope="module")
def translator(models):
    with Translator(
        ["first", "second", "french", "chinese", "scripts"], checkpoints=models, device="cpu", threads=1
    ) as translator:
        yield translator


def codes(result):
    return [warning.code for warning in result.warnings]


def test_the_first_model_for_a_pair_wins_unless_another_is_named(translator):
    first, second = (translator.translate("house", "de", source="en", model=name) for name in (None, "second"))
    assert (first.model, second.model) == ("first", "second")
    assert first.confidence != second.confidence


def test_each_text_goes_to_the_model_for_its_language(translator):
    texts = ["the house is on the hill", "la maison est sur la colline", "Das Haus steht auf dem Hügel.", "Zola"]
    results = translator.translate(texts, "de")
    assert [(translation.source, translation.model) for translation in results[:3]] == [
        ("en", "first"),
        ("fr", "french"),
        ("de", None),
    ]
    assert ["source_guessed" in codes(translation) for translation in results] == [False, False, False, True]
    only_french = translator.translate("pain", "de", model="french")
    assert (only_french.source, "source_guessed" in codes(only_french)) == ("fr", False)


@pytest.mark.parametrize(
    ("target", "canonical", "tag"), [("zh-CN", "zh", ">>cmn_Hans<<"), ("zh_TW", "zh-Hant", ">>cmn_Hant<<")]
)
def test_a_multilingual_model_is_given_the_targets_tag(translator, target, canonical, tag):
    shown = translator.attention("house", target, kind="encoder")
    assert (shown.target, shown.encoder_tokens[0]) == (canonical, tag)


def test_stacks_of_different_depths(translator):
    shown = translator.attention("house", "de")
    assert (shown.layers, len(shown.encoder_attention), len(shown.cross_attention)) == ([0, 1, 2], 3, 2)
    assert translator.attention("house", "de", kind="encoder", layer=2).encoder_attention == shown.encoder_attention[2:]
    with pytest.raises(DragomanError, match="from 0 to 1"):
        translator.attention("house", "de", layer=2)


@settings(max_examples=40)
@given(st.lists(st.text(st.characters(codec="utf-8"), max_size=300), max_size=3), st.booleans())
def test_any_text_streams_to_its_own_reply(translator, texts, split):
    *deltas, reply = translator.stream(texts, "de", split_sentences=split, beam_size=2)
    assert reply.translations == translator.translate(texts, "de", split_sentences=split, beam_size=2)
    for index, (text, result) in enumerate(zip(texts, reply.translations, strict=True)):
        assert "".join(delta.text for delta in deltas if delta.index == index) == result.text
        assert all(0 <= warning.source[0] < warning.source[1] <= len(text) for warning in result.warnings)


@pytest.mark.parametrize(
    "text",
    ["the house " * 500, "the house, " * 500, "house" * 15 + "-a" * 100, "house ﷺ " * 200 + "house", "house\n" * 300],
)
def test_long_input_is_cut_and_never_truncated(translator, text):
    task = text_task_of(translator, text, split_sentences=False)
    list(task.first_decode_requests())
    segments = task.segments
    assert max(len(segment.sentence.model_input.token_ids) for segment in segments) <= 96
    assert "".join("".join(text[slice(*segment.span)].split()) for segment in segments) == "".join(text.split())


def test_results_that_arrive_out_of_order_are_put_in_order(translator):
    task = text_task_of(translator, " The sea. The tea.\tThe barn.\n", beam_size=8)
    assert len(list(task.first_decode_requests())) == 3
    encode = task.pair_models[0].tokenizer.encode_target
    written = [encode("Haus"), encode(""), encode("Tee")[:-1]]
    results = [
        [Hypothesis(tokens, -0.5 * len(tokens), capped=number == 2)] * 8 for number, tokens in enumerate(written)
    ]
    new_parts = [task.receive(number, results[number]) or task.take_new_parts() for number in (2, 0, 1)]
    assert new_parts == [[], [" Haus"], [" The tea.", "\tTee\n"]]
    translation = task.translation()
    assert translation.confidence == 0.6065  # e ** -0.5
    warnings = [(warning.code, warning.source) for warning in translation.warnings]
    assert warnings == [("empty_translation", (10, 18)), ("cap_reached", (19, 28))]


def test_an_overflow_is_an_error_and_not_a_translation(translator):
    with pytest.raises(DragomanError, match="overflowed"):
        text_task_of(translator, "The sea.").receive(0, [Hypothesis([0], float("nan"), capped=True)])


def test_output_that_hits_its_cap_warns(folder_of, caplog):
    with Translator(folder_of("marian-endless")) as endless:
        assert "does not finish" in caplog.text
        assert "cap_reached" in codes(endless.translate("The house.", "de"))


@pytest.mark.parametrize("precision", ["fp32", "bf16", "fp16"])
def test_float_precisions_agree_with_int8(translator, models, precision):
    expected = translator.translate(SENTENCES[1], "de", source="en", beam_size=1)
    with Translator(models / "first", precision=precision, device="cpu", memory="50MB", threads=1) as floats:
        assert (floats.models()[0].backend, floats.models()[0].precision) == ("pytorch", precision)
        result = floats.translate(SENTENCES[1], "de", source="en", beam_size=1)
    assert result.confidence == pytest.approx(expected.confidence, rel=0.1)


def test_a_shape_that_int8_cannot_run_falls_back_only_under_auto(tmp_path):
    tiny.save_marian(tmp_path / "odd", d_model=24)
    with Translator(tmp_path / "odd", device="cpu", threads=1) as odd:
        assert (odd.models()[0].precision, odd.translate("house", "de", beam_size=1).model) == ("fp32", "odd")
    with pytest.raises(DragomanError, match="d_model is 24"):
        Translator(tmp_path / "odd", precision="int8")


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("t5-v1.0", {"precision": "fp16"}, "overflow"),
        ("marian", {"device": "cuda:99"}, "cannot use cuda:99"),
        ("marian", {"device": "cuda", "precision": "int8"}, "only on the CPU"),
        ("marian", {"memory": "1kB"}, "Raise it"),
        ("marian", {"thread": 1}, "thread"),
    ],
)
def test_settings_that_cannot_work_are_refused(folder_of, name, options, message):
    with pytest.raises(DragomanError, match=message):
        Translator(folder_of(name), **options)


@pytest.mark.parametrize("source", [None, "mul", "roa"])
def test_a_model_with_no_languages_says_where_to_name_them(tmp_path, source):
    tiny.save_marian(tmp_path / "nameless", languages=(source, "en"))
    with pytest.raises(DragomanError, match=r"source_lang.*tokenizer_config\.json"):
        Translator(tmp_path / "nameless")


def test_it_works_inside_a_running_loop_and_leaves_no_thread(models):
    async def notebook_cell():
        with Translator(models / "first") as own:
            assert own.translate("house", "de").model == "first"
        return own

    before = set(threading.enumerate())
    closed = asyncio.run(notebook_cell())
    assert set(threading.enumerate()) <= before
    with pytest.raises(DragomanError, match="closed"):
        closed.translate("house", "de")


@pytest.mark.slow  # it imports PyTorch in a new interpreter
def test_a_program_that_never_closes_it_still_exits_cleanly(models):
    code = "import dragoman, logging; logging.disable(logging.WARNING); "
    code += f"t = dragoman.Translator({str(models / 'first')!r}); "
    code += "s = t.stream(['a b'] * 999, 'de'); next(s)"
    finished = subprocess.run([sys.executable, "-c", code], capture_output=True, timeout=120)
    assert (finished.returncode, finished.stderr) == (0, b"")


def test_public_names_exist_and_the_clients_import_without_torch():
    assert all(getattr(dragoman, name).__name__ == name for name in dragoman.__all__)
    code = (
        "import sys; sys.modules.update(torch=None, numpy=None, fastapi=None); from dragoman import Client, AsyncClient"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_a_stream_says_so_if_its_translator_is_closed_meanwhile(models):
    with Translator(models / "first") as own:
        next(stream := own.stream(["the house"] * 999, "de"))
    with pytest.raises(DragomanError) as failure:
        list(stream)
    assert failure.value.code == "closed"


def test_closing_frees_the_models_even_if_the_translator_is_kept(folder_of):
    with without_word_lists(), Translator(folder_of("marian"), device="cpu", threads=1) as translator:
        translator.attention("house", "de", source="en")
        [offer] = translator._core.models.registry.offers.values()
        [backend] = translator._core.started.engine._models[offer.name].backends
        held = list(map(weakref.ref, [backend, backend.model.projection, offer.served.open().readable]))
        del backend
    assert [part() for part in held] == [None] * 3
    assert not translator.models()[0].loaded


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_is_told_at_once_what_to_do(folder_of):
    def child(translator):
        translator.close()
        for use in (lambda: translator.translate("house", "de"), lambda: Translator(folder_of("marian"))):
            with pytest.raises(DragomanError, match="spawn"):
                use()

    with without_word_lists(), Translator(folder_of("marian"), device="cpu", threads=1) as translator:
        process = multiprocessing.get_context("fork").Process(target=child, args=(translator,), daemon=True)
        process.start()
        process.join(60)
        assert process.exitcode == 0
        assert translator.translate("house", "de", source="en").model
