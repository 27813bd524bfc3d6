"""transformers is the oracle: token ids, logits, attention maps, and greedy and beam output."""

import functools
import itertools
import json
import shutil
from types import SimpleNamespace

import pytest
import torch
import transformers

from dragoman_model.alignment.scoring import choose_direction
from dragoman_model.backends.pytorch.backend import PyTorchBackend
from dragoman_model.checkpoint import load_checkpoint
from dragoman_model.checkpoint.files import JsonFile, read_sentencepiece
from dragoman_model.checkpoint.marian import MARIAN
from dragoman_model.decoding.drive import decode_all
from dragoman_model.decoding.interface import Capacity, Sentence
from dragoman_model.maps import attention_maps
from tests.support import SENTENCES, shared_path
from tests.support.decoding import mean_score
from tests.support.multilingual import NLLB_CODES
from tests.support.tiny import GERMAN

REAL = ["t5-small", pytest.param("flan-t5-small", marks=pytest.mark.slow)]
MARIANS = ["marian", "marian-bin", "marian-separate", "marian-separate-bin", "marian-sharded"]
MULTILINGUAL = ["m2m-100", "small-100", "nllb", "madlad"]
MODELS = [*REAL, *MARIANS, "t5-v1.0", "t5-v1.1", *MULTILINGUAL]
AWKWARD = ["Café  déjà vu — naïve ﬁsh, 12 m².", "I like 🎂 and 王小明.", "a\tb\nc", "3.5%, $4 & (five)"]


@pytest.fixture(scope="module")
def pair_of(folder_of):
    """Load a model by name, both with Dragoman and with transformers."""

    @functools.cache
    def load(name):
        checkpoint = load_checkpoint(folder_of(name))
        tokenizer = checkpoint.tokenizer
        oracle = transformers.AutoModelForSeq2SeqLM.from_pretrained(
            folder_of(name), attn_implementation="eager", dtype=torch.float32
        )
        direction, model = choose_direction(tokenizer), checkpoint.build_model()
        sources = [tokenizer.encode_source(text, direction) for text in SENTENCES]
        return SimpleNamespace(model=model, oracle=oracle, tokenizer=tokenizer, direction=direction, sources=sources)

    return load


@pytest.fixture(params=MODELS)
def pair(request, pair_of):
    return pair_of(request.param)


@torch.inference_mode()
def test_logits_of_a_padded_batch(pair):
    pad, start = torch.nn.utils.rnn.pad_sequence, pair.tokenizer.special.start
    # The long ones reach past T5's greatest relative distance.
    length = min(150, pair.model.config.max_length)
    sources = [pair.sources[0], (pair.sources[2] * 20)[:length]]
    targets = [[start, *pair.tokenizer.encode_target(text)][:length] for text in (GERMAN[0], GERMAN[1] * 10)]
    source, target = (pad(list(map(torch.tensor, batch)), batch_first=True) for batch in (sources, targets))
    is_token = torch.arange(length) < torch.tensor([[len(tokens)] for tokens in sources])
    expected = pair.oracle(input_ids=source, attention_mask=is_token.long(), decoder_input_ids=target).logits
    torch.testing.assert_close(pair.model(source, target, is_token), expected, atol=1e-3, rtol=1e-4)


@torch.inference_mode()
def test_attention_maps(pair):
    source, target = pair.sources[2], [pair.tokenizer.special.start, *pair.tokenizer.encode_target(GERMAN[1])]
    expected = pair.oracle(torch.tensor([source]), decoder_input_ids=torch.tensor([target]), output_attentions=True)
    kinds, heads = ("encoder", "decoder", "cross"), range(pair.model.config.heads)
    maps = attention_maps(pair.model, source, target, kinds=kinds, layers=range(100), heads=heads)
    for kind in kinds:
        torch.testing.assert_close(
            torch.tensor(maps[kind]), torch.cat(expected[f"{kind}_attentions"]), atol=1e-4, rtol=0
        )


def search_options(special, prefix, size):
    """Have transformers force a prefix, and ban tokens only after it. Its own bans would hit a forced tag too."""

    def ban(written, scores):
        return (
            scores.index_fill(1, torch.tensor(special.banned), -torch.inf) if len(written[0]) > len(prefix) else scores
        )

    def allow(_, written):
        return [prefix[len(written) - 1]] if len(written) <= len(prefix) else list(range(size))

    if not prefix:
        return {"suppress_tokens": list(special.banned)}
    forcing = {"forced_bos_token_id": prefix[0]} if len(prefix) == 1 else {"prefix_allowed_tokens_fn": allow}
    return {"logits_processor": transformers.LogitsProcessorList([ban]), **forcing}


def assert_same_search(pair, sources, width, more_prefix=()):
    special, cap, prefix = pair.tokenizer.special, 24, [*pair.direction.target_prefix, *more_prefix]
    backend = PyTorchBackend(pair.model, special, Capacity(rows=32, blocks=128))
    results = decode_all(backend, [Sentence(source, width, cap, target_prefix=prefix) for source in sources])
    for source, hypotheses in zip(sources, results, strict=True):
        expected = pair.oracle.generate(
            torch.tensor([source]),
            attention_mask=torch.ones(1, len(source)),
            num_beams=width,
            num_return_sequences=width,
            max_new_tokens=cap,
            renormalize_logits=True,
            forced_eos_token_id=None,
            return_dict_in_generate=True,
            output_scores=True,
            **search_options(special, prefix, pair.model.config.target_vocab_size),
        )
        for hypothesis, sequence in zip(hypotheses, expected.sequences[:, 1:].tolist(), strict=True):
            assert hypothesis.tokens == (
                sequence[: sequence.index(special.end) + 1] if special.end in sequence else sequence
            )
        if width > 1:
            assert list(map(mean_score, hypotheses)) == pytest.approx(expected.sequences_scores.tolist(), abs=1e-4)
    return [hypothesis for hypotheses in results for hypothesis in hypotheses]


@pytest.mark.parametrize("width", [1, 4])
@pytest.mark.parametrize(
    ("name", "sentences"), [("t5-small", 2), ("marian", 4), ("t5-v1.1", 4), *((name, 2) for name in MULTILINGUAL)]
)
def test_search(pair_of, name, sentences, width):
    pair = pair_of(name)
    assert_same_search(pair, pair.sources[:sentences], width)


@pytest.mark.parametrize(("name", "text"), [("marian", "Das Haus"), ("nllb", ""), ("nllb", "Die")])
def test_a_target_prefix_counts_in_the_length_that_ranks_beams(pair_of, name, text):
    pair = pair_of(name)
    found = assert_same_search(pair, pair.sources[:3], 4, pair.tokenizer.target.encode(text))
    assert len({len(hypothesis.tokens) for hypothesis in found}) > 1


@pytest.mark.slow
@pytest.mark.parametrize("width", [1, 4])
def test_search_of_every_model_and_sentence(pair, width):
    assert_same_search(pair, pair.sources, width)


@pytest.mark.parametrize("name", REAL)
def test_t5_token_ids(folder_of, name):
    ours, theirs = (
        load_checkpoint(folder_of(name)).tokenizer,
        transformers.AutoTokenizer.from_pretrained(folder_of(name)),
    )
    for text in SENTENCES + AWKWARD:
        assert ours.encode_source(text, ours.directions[0]) == theirs(f"translate English to German: {text}").input_ids
    for text in GERMAN:
        assert ours.decode_target(theirs(text).input_ids) == text


@pytest.mark.parametrize("name", ["m2m-100", "nllb"])
def test_m2m_100_and_nllb_token_ids(folder_of, name):
    ours, theirs = (
        load_checkpoint(folder_of(name)).tokenizer,
        transformers.AutoTokenizer.from_pretrained(folder_of(name)),
    )
    (directions,) = ours.direction_sets
    codes = list(theirs.lang_code_to_id) if name == "m2m-100" else NLLB_CODES
    assert directions.sources == directions.targets == codes
    for source, target, text in zip(codes, codes[::-1], itertools.cycle(GERMAN)):
        theirs.src_lang, theirs.tgt_lang, direction = source, target, directions.make(source, target)
        assert ours.encode_source(text, direction) == theirs(text).input_ids
        written = theirs(text_target=text).input_ids
        assert [*direction.target_prefix, *ours.encode_target(text)] == written
        assert ours.decode_target(written) == text
    for text in SENTENCES + AWKWARD:
        assert ours.encode_source(text, direction) == theirs(text).input_ids


def test_small_100_reads_what_m2m_100_would_write(folder_of):
    """Its tokenizer is not in transformers. It puts the target's tag first, as M2M-100's does for a target text."""
    ours = load_checkpoint(folder_of("small-100")).tokenizer
    theirs = transformers.M2M100Tokenizer.from_pretrained(folder_of("small-100"), src_lang="en", tgt_lang="fr")
    direction = ours.direction_sets[0].make("en", "fr")
    assert ours.encode_source(SENTENCES[0], direction) == theirs(text_target=SENTENCES[0]).input_ids
    assert direction.target_prefix == ()


def test_madlad_token_ids(folder_of):
    """transformers' T5 tokenizer has no bytes and joins runs of spaces, so SentencePiece itself judges those."""
    ours = load_checkpoint(folder_of("madlad")).tokenizer
    theirs = transformers.T5Tokenizer.from_pretrained(folder_of("madlad"), extra_ids=0)
    cutter = read_sentencepiece(folder_of("madlad") / "spiece.model")
    direction = ours.direction_sets[0].make("en", "zh_Hant")
    for text in SENTENCES[:5]:
        assert ours.encode_source(text, direction) == theirs(f"<2zh_Hant> {text}").input_ids
    for text in AWKWARD:
        assert ours.encode_source(text, direction) == cutter.encode(f"<2zh_Hant> {text}", add_eos=True)
        assert ours.decode_target(cutter.encode(text)) == cutter.decode(cutter.encode(text)).replace("\n", " ")


def assert_same_as_marian_tokenizer(ours, folder, sources, targets):
    theirs = transformers.MarianTokenizer.from_pretrained(folder)
    for text in sources:
        assert ours.source.encode(text) == theirs(text).input_ids[:-1]
    for text in targets:
        tokens = theirs(text_target=text).input_ids[:-1]  # it takes the end token from the source's table
        assert ours.target.encode(text) == tokens
        if ours.target.unknown_id not in tokens:
            # Not its `decode`, which also reads a separate vocabulary's ids as the source's special tokens.
            pieces = [theirs.decoder[token] for token in tokens]
            assert ours.decode_target(tokens) == theirs.convert_tokens_to_string(pieces)
    assert ours.encode_source(sources[0], ours.directions[0]) == theirs(sources[0]).input_ids


@pytest.mark.parametrize("name", ["marian", "marian-separate"])
def test_marian_token_ids(folder_of, name):
    ours = load_checkpoint(folder_of(name)).tokenizer
    assert_same_as_marian_tokenizer(ours, folder_of(name), SENTENCES + AWKWARD, GERMAN)


@pytest.mark.parametrize(
    ("name", "source_file", "end", "pad"),
    [
        ("opus-mt-zh-en", "newstest2017.en-zh.zh", 0, 65000),
        ("opus-mt-tc-big-fr-en", "newstest2014.en-fr.fr", 43311, 53016),
    ],
)
def test_real_opus_mt_tokenizers(name, source_file, end, pad):
    folder = shared_path(f"data/marian/{name}")
    sources, targets = (
        shared_path(f"data/wmt/{file}").read_text().split("\n")[:300] for file in (source_file, source_file[:-2] + "en")
    )
    config_file = JsonFile(folder / "config.json")
    ours = MARIAN.read_tokenizer(config_file, MARIAN.read_config(config_file))
    assert (ours.special.end, ours.special.start, ours.special.banned) == (end, pad, (pad,))
    assert_same_as_marian_tokenizer(ours, folder, sources + AWKWARD, targets)


@pytest.mark.slow
def test_t5_saved_by_transformers_5_keeps_its_own_head(folder_of, tmp_path):
    """That version writes tie_word_embeddings as true, whatever the model."""
    folder = shutil.copytree(
        folder_of("flan-t5-small"), tmp_path / "flan", symlinks=False, ignore=lambda *_: ["model.safetensors"]
    )
    (folder / "model.safetensors").symlink_to(folder_of("flan-t5-small") / "model.safetensors")
    transformers.AutoConfig.from_pretrained(folder).save_pretrained(folder)
    assert json.loads((folder / "config.json").read_text())["tie_word_embeddings"] is True
    assert load_checkpoint(folder).config == load_checkpoint(folder_of("flan-t5-small")).config
