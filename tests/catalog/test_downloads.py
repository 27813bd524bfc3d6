"""A server with no options, which downloads its models as requests need them."""

import errno
import shutil
from contextlib import ExitStack
from pathlib import Path

import pytest

from dragoman import DragomanError
from dragoman.catalog import records
from dragoman.catalog.stand_ins import T5_SMALL
from dragoman.pipeline import provider
from dragoman_model.checkpoint import hub as hub_module
from tests.support import tiny, wait_until
from tests.support.rig import Rig

EN_DE, EN_ZH, ZH_EN = (f"Helsinki-NLP/opus-mt-{pair}" for pair in ("en-de", "en-zh", "zh-en"))
CATS = {"text": "I have two cats.", "source": "en", "target": "zh"}


@pytest.fixture
def serve(hub):
    def start(**settings):
        rig = Rig(stack, None, load=False, **settings)
        rig.core.load()
        return rig

    with ExitStack() as stack:
        yield start
        hub.gate.set()


@pytest.fixture
def quick_retries(monkeypatch):
    monkeypatch.setattr(provider, "MIN_RETRY_SECONDS", 0.05)
    monkeypatch.setattr(provider, "MAX_RETRY_SECONDS", 0.2)


def models(rig):
    return {model["name"]: model for model in rig.http.get("/models").json()["models"]}


def test_it_offers_the_starter_languages_and_fetches_only_english_to_german_at_first(hub, serve, caplog):
    rig = serve()
    assert hub.downloads == ["opus-mt-en-de", "t5-small"]  # the first has random weights
    targets = {language.code: language.targets for language in rig.client.languages()}
    assert targets["de"] == ["en", "es", "fr", "ro", "zh"]
    assert targets.keys() == {"en", "de", "fr", "es", "ro", "zh", "zh-Hant"}
    listed = models(rig)
    assert next(iter(listed)) == rig.client.translate("house", "de").model == T5_SMALL
    assert (listed[T5_SMALL]["stands_in_for"], listed[EN_DE]["loaded"]) == ([EN_DE], False)
    assert "failed its self-test for English to German" in listed[EN_DE]["problem"]
    assert f"{T5_SMALL} stands in for {EN_DE}, from English to German." in caplog.text
    # Every field that a released client requires has its released type.
    entry = listed[ZH_EN]
    assert (entry["downloaded"], entry["fallbacks"], entry["pairs"][0]) == (False, [], {"source": "zh", "target": "en"})
    assert {type(entry[field]) for field in ("device", "precision", "backend")} == {str}
    assert entry["architecture"]["d_model"] == 512
    assert all(model["licence"] for model in listed.values())

    assert rig.client.translate("我有两只猫。", "en").text == "I have two cats."
    assert rig.client.translate("我有两只猫。", "de").via.model == ZH_EN
    for name in ("en-zh", "opus-mt-en-zh"):
        assert rig.client.translate(**CATS, model=name).model.endswith(name)
    failed = rig.http.post("/translate", json={"text": "house", "target": "de", "model": EN_DE})
    assert (failed.status_code, failed.json()["error"]["code"]) == (503, "model_unavailable")
    hub.requests.clear()
    for name in ("acme/other", "Helsinki-NLP/opus-mt-ja-en", "../cache"):
        assert rig.http.post("/translate", json=CATS | {"model": name}).json()["error"]["code"] == "unknown_model"
    assert not [path for path in hub.requests if "other" in path or "ja-en" in path]


def test_a_verdict_is_remembered_by_revision_precision_and_version(hub, serve, monkeypatch):
    def sentences_decoded_at_start(**settings):
        return serve(**settings).metric("sentences_total", model=EN_DE)

    assert [sentences_decoded_at_start(), sentences_decoded_at_start()] == [3, 0]
    assert sentences_decoded_at_start(precision="fp32") == 3
    monkeypatch.setattr(records, "__version__", "99")
    assert sentences_decoded_at_start() == 3
    hub.commit = "b" * 40
    hub_module.locate(EN_DE, refresh=True)
    assert sentences_decoded_at_start() == 3


def test_named_languages_replace_the_starters_and_are_fetched_before_the_server_is_ready(hub, serve):
    rig = serve(languages="zh")
    assert sorted(hub.downloads) == ["opus-mt-en-zh", "opus-mt-zh-en"]
    assert [language.code for language in rig.client.languages()] == ["en", "zh", "zh-Hant"]


def test_callers_share_one_download_which_outlives_them_and_holds_up_no_one_else(hub, serve):
    rig = serve(timeout=2)
    hub.gate.clear()
    late = rig.pool.submit(rig.http.post, "/translate", json=CATS)
    leaving = rig.send("/translate", **CATS)
    wait_until(lambda: "opus-mt-en-zh" in hub.downloads)
    leaving.close()
    assert (models(rig)[EN_ZH]["downloading"], rig.client.translate("house", "de").model) == (True, T5_SMALL)
    assert late.result().status_code == 504
    assert "The model for English to Chinese is still being fetched" in late.result().text
    hub.gate.set()
    wait_until(lambda: models(rig)[EN_ZH]["loaded"])
    assert rig.client.translate(**CATS).model == EN_ZH
    assert (hub.downloads.count("opus-mt-en-zh"), models(rig)[EN_ZH]["downloading"]) == (1, False)


def test_the_requests_that_wait_for_downloads_are_limited_and_end_at_shutdown(hub, serve):
    rig = serve(max_queued_requests=1)
    hub.gate.clear()
    waiting = rig.pool.submit(rig.http.post, "/translate", json=CATS)
    wait_until(lambda: "opus-mt-en-zh" in hub.downloads)
    assert rig.http.post("/translate", json=CATS).json()["error"]["code"] == "overloaded"
    assert rig.client.translate("house", "de").model == T5_SMALL
    rig.core.close()
    assert waiting.result().json()["error"]["code"] == "draining"


def test_after_a_failure_requests_go_straight_to_the_stand_in(hub, serve):
    shutil.rmtree(hub.root / "opus-mt-en-zh")
    rig = serve()
    assert [rig.client.translate(**CATS).model for _ in range(3)] == ["en-zh"] * 3
    assert len([path for path in hub.requests if "en-zh" in path]) == 1
    assert models(rig)["en-zh"]["stands_in_for"] == [EN_ZH]


def test_a_failed_download_is_tried_again_in_the_background(hub, serve, quick_retries):
    aside = (hub.root / "opus-mt-en-zh").rename(hub.root / "aside")
    rig = serve()
    assert rig.client.translate(**CATS).model == "en-zh"
    aside.rename(hub.root / "opus-mt-en-zh")
    wait_until(lambda: not models(rig)["en-zh"]["stands_in_for"])
    assert (rig.client.translate(**CATS).model, models(rig)[EN_ZH]["problem"]) == (EN_ZH, None)


@pytest.mark.parametrize(("fault", "cause"), [("cut", "peer closed connection"), ("full", "No space left on device")])
def test_a_broken_download_leaves_no_half_model_and_says_why(hub, serve, monkeypatch, tmp_path, fault, cause):
    def fill_the_disk(url, file, **options):
        file.write(b"half")
        raise OSError(errno.ENOSPC, "No space left on device", str(tmp_path))

    name = "Helsinki-NLP/opus-mt-tc-big-en-es"
    (hub.root / "opus-mt-en-zh").rename(hub.root / "opus-mt-tc-big-en-es")
    rig = serve()
    if fault == "cut":
        hub.cuts = "model.safetensors"
        monkeypatch.setattr("huggingface_hub.file_download.time", type("Clock", (), {"sleep": lambda seconds: None}))
    else:
        monkeypatch.setattr("huggingface_hub.file_download.http_get", fill_the_disk)
    reply = rig.http.post("/translate", json=CATS | {"target": "es"})
    assert (reply.status_code, reply.json()["error"]["code"]) == (503, "model_unavailable")
    assert (cause in reply.text, str(tmp_path) in reply.text, int(reply.headers["Retry-After"]) > 1) == (
        True,
        False,
        True,
    )
    assert (models(rig)[name]["downloaded"], hub_module.find_downloaded(name)) == (False, None)
    assert not list(Path(tmp_path, "cache").rglob("*.incomplete"))


def test_a_detected_language_with_no_model_does_not_fail_the_other_texts(serve):
    rig, french = serve(), "La maison est sur la colline, et elle est très belle."
    results = rig.client.translate(["The house is old.", "Hola", french], "de")
    first_warnings = [(result.source, result.model, result.warnings[0].code) for result in results[1:]]
    assert first_warnings == [("en", T5_SMALL, "source_guessed"), ("fr", None, "unsupported_source")]
    assert "No model for French to English is available" in results[2].warnings[0].message
    for fields in ({"text": french}, {"text": ["The house is old.", french], "source": "fr"}):
        assert (
            rig.http.post("/translate", json=fields | {"target": "de"}).json()["error"]["code"] == "model_unavailable"
        )


def test_one_foreign_sentence_starts_no_download(hub, serve):
    rig, french = serve(), "La maison est sur la colline, et elle est très belle."
    text = f"The house is old. {french}"
    result = rig.client.translate(text, "de")
    warning = result.warnings[0]
    assert (result.source, result.model, result.text.endswith(french)) == ("en", T5_SMALL, True)
    assert (warning.code, text[slice(*warning.source)]) == ("unsupported_source", french)
    assert "No model for that is on disk" in warning.message
    assert hub.downloads == ["opus-mt-en-de", "t5-small"]
    for_french = [model for model in models(rig).values() if {"source": "fr", "target": "en"} in model["pairs"]]
    assert {(model["downloading"], model["problem"]) for model in for_french} == {(False, None)}


def test_settings_with_which_the_first_pair_cannot_run_stop_the_start(serve):
    with pytest.raises(DragomanError, match="overflow") as failure:
        serve(precision="fp16")
    assert failure.value.code == "invalid_setting"


def test_a_model_that_does_not_fit_in_memory_gives_way_to_its_stand_in(hub, serve):
    tiny.edit_json(hub.root / "opus-mt-en-de/config.json", max_position_embeddings=16_000)  # which needs a large cache
    listed = models(serve(memory="60MB"))
    assert listed[T5_SMALL]["stands_in_for"] == [EN_DE]
    assert "all models together may take 60 MB" in listed[EN_DE]["problem"]
