import gzip
import json

import pytest
from sentencepiece import SentencePieceProcessor

from dragoman_model.training.vocabulary import learn_vocabulary
from recipes import en_zh, multi30k, reading
from recipes.chinese import folded, simplified, typeset


def write(path, text):
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(gzip.compress(text.encode()) if path.suffix == ".gz" else text.encode())


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ("他看著著名的畫。", "他看着著名的画。"),
        ("成果显著，不是么？", "成果显著，不是么？"),
        ("妳穿著甚麼？", "你穿着什么？"),
        ('他說 "好" , 然後走了.', "他说“好”，然后走了。"),
        ("「Tom 有 2.5 元」?", "“Tom有2.5元”？"),
        ("請寫信到a@b.com, 好嗎", "请写信到a@b.com，好吗"),
    ],
)
def test_chinese_is_written_as_on_the_mainland(written, expected):
    assert typeset(simplified(written)) == expected


def test_nothing_of_a_test_set_is_trained_or_validated_on(tmp_path, monkeypatch):
    monkeypatch.setattr(en_zh, "VALIDATION_PAIRS", 2)
    monkeypatch.setattr(en_zh, "MANUAL_PAIRS", 1)
    monkeypatch.setattr(en_zh, "CASUAL_SHARE", 1)
    leaks = "LOOK at me\t看这里。\nWatch me.\t看着 我!\nIt rained.\t有雨。\nNo news.\t下雨了\n"
    usable = "".join(f"Here is number {number}.\t這是{number}。\n" for number in range(9))
    for name in (*en_zh.TATOEBA, *en_zh.STORIES, *en_zh.MANUALS):
        write(tmp_path / "en-zh" / name, leaks + usable)
    write(tmp_path / "en-zh" / en_zh.TEST, "Look at me!\t看著我。\n")
    for name, text in zip(en_zh.NEWS, ("It rained.\n", "下雨了。\n"), strict=True):
        write(tmp_path / "wmt" / name, text)
    en_zh.prepare(tmp_path, tmp_path / "out")
    for pair in ("en-zh", "zh-en"):
        train, valid, test = (
            set(map(folded, (tmp_path / f"out/{pair}/{part}.tsv").read_text("utf-8").splitlines()[1:]))
            for part in ("train", "valid", "test")
        )
        assert (len(train), len(valid), len(test), len(train | valid)) == (7, 2, 1, 9)
        assert all("number" in row for row in train | valid)


def test_a_taught_tokenizer_reads_both_scripts_as_training_did(tmp_path):
    plain, fancy = "汤姆看着“著名的画”，说什么？", "湯姆看著「著名的畫」,說甚麼?"
    learn_vocabulary([(reading.as_read(plain), "Tom")], 50, ("zh", "en"), tmp_path)
    reading.teach(tmp_path)
    source, target = (SentencePieceProcessor(str(tmp_path / f"{side}.spm")) for side in ("source", "target"))
    assert source.encode(fancy) == source.encode(plain) == target.encode(reading.as_read(fancy))
    assert source.unk_id() not in source.encode(fancy)
    assert json.loads((tmp_path / "tokenizer_config.json").read_text())["source_lang"] == "zh+zh-Hant"
    assert not reading.chinese_rules().keys() & set(
        reading.chinese_rules().values()
    )  # so reading twice changes nothing


def test_a_taught_tokenizer_reads_curly_quotes_as_straight_ones(tmp_path):
    learn_vocabulary([('I\'m "it".', "“是”")], 50, ("en", "zh"), tmp_path)
    reading.teach(tmp_path)
    source, target = (SentencePieceProcessor(str(tmp_path / f"{side}.spm")) for side in ("source", "target"))
    assert source.encode("I’m “it”.") == target.encode('I\'m "it".') != target.encode("I’m “it”.")


def test_multi30k_is_lower_cased_and_tokenised(tmp_path):
    for pattern in multi30k.PARTS.values():
        write(tmp_path / "multi30k" / pattern.format("en"), "A man's hat.\n")
        write(tmp_path / "multi30k" / pattern.format("de"), "Ein Hut, „Groß“ & rot.\n")
    multi30k.prepare(tmp_path, tmp_path / "out")
    written = [(tmp_path / f"out/test.{code}").read_text("utf-8") for code in ("en", "de")]
    assert written == ["a man 's hat .\n", 'ein hut , " groß " & rot .\n']
