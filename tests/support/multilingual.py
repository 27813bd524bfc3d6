"""Small random checkpoints of M2M-100, SMaLL-100, NLLB-200 and MADLAD-400, with the files that the hub's have.

Each maker takes the options of transformers' config, and `end_bias`: the higher it is, the sooner a translation ends.
"""

import json
import random

import torch
import transformers
from safetensors.torch import save_file

from tests.support import SENTENCES
from tests.support.tiny import GERMAN, edit_json, resave_as_bin, train_pieces
from tests.support.weights import randomize

FAIRSEQ_SPECIALS = ["<s>", "<pad>", "</s>", "<unk>"]
# So that the tokenizers can read the labels of masks, and the characters of a tag.
LINES = [*SENTENCES, *GERMAN, "X1 X2 X3 X4 0 6 7 8 9 <s> </s> <2de> __de__ deu_Latn"]
NLLB_CODES = ["ace_Arab", "deu_Latn", "eng_Latn", "pes_Arab", "fra_Latn", "zho_Hans"]  # unsorted, as the real list is
MADLAD_TAGS = ["<2>", "<2CA>", "<2Latn>", "<2ace>", "<2de>", "<2en>", "<2fr>", "<2translate>", "<2zh_Hant>"]


def _save_m2m_network(folder, vocab_size, end_bias=2.7, **config):
    shape = {
        "vocab_size": vocab_size,
        "d_model": 64,
        "encoder_layers": 3,
        "decoder_layers": 2,
        "encoder_attention_heads": 4,
        "decoder_attention_heads": 4,
        "encoder_ffn_dim": 96,
        "decoder_ffn_dim": 80,
        "max_position_embeddings": 96,
    }
    model = randomize(transformers.M2M100ForConditionalGeneration(transformers.M2M100Config(**shape | config)))
    with torch.no_grad():
        model.model.shared.weight[1] = 0  # padding
        # With tied embeddings and norms first, a random model repeats the token that it has just read.
        model.model.decoder.layer_norm.weight[::2] *= -1
        model.model.decoder.layer_norm.bias += end_bias * model.model.shared.weight[2]  # so that some hypotheses end
    model.save_pretrained(folder)
    return model


def _save_fairseq_pieces(folder):
    folder.mkdir(parents=True)
    model_bytes, pieces = train_pieces(LINES, model_type="bpe", character_coverage=1.0)
    (folder / "sentencepiece.bpe.model").write_bytes(model_bytes)
    return pieces


def save_m2m_100(folder, *, language_codes="m2m100", as_bin=True, **config):
    """`language_codes="wmt21"` gives eight languages and not 100: en, ha, is, ja, cs, ru, zh and de."""
    pieces = _save_fairseq_pieces(folder)
    random.Random(0).shuffle(pieces)  # so that no id agrees with SentencePiece's own
    table = {piece: token for token, piece in enumerate(FAIRSEQ_SPECIALS + pieces)}
    (folder / "vocab.json").write_text(json.dumps(table))
    settings = {"tokenizer_class": "M2M100Tokenizer", "language_codes": language_codes}
    (folder / "tokenizer_config.json").write_text(json.dumps(settings))
    model = _save_m2m_network(folder, len(table) + {"m2m100": 100, "wmt21": 8}[language_codes] + 8, **config)
    if as_bin:
        resave_as_bin(folder, model)
    return model


def save_small_100(folder, **options):
    """As on the hub, it names M2M-100's tokenizer class, and has a class of its own in a file."""
    model = save_m2m_100(folder, as_bin=False, **{"decoder_layers": 1} | options)
    (folder / "tokenization_small100.py").write_text("raise SystemExit('A checkpoint must never run code.')\n")
    return model


def save_nllb(folder, *, codes=NLLB_CODES, **config):
    """transformers converts the SentencePiece model to `tokenizer.json`, and so gives every token its id."""
    _save_fairseq_pieces(folder)
    (folder / "tokenizer_config.json").write_text(json.dumps({"tokenizer_class": "NllbTokenizer"}))
    tokenizer = transformers.NllbTokenizer.from_pretrained(folder, extra_special_tokens=list(codes))
    tokenizer.save_pretrained(folder)
    return _save_m2m_network(folder, len(tokenizer) + 3, **config)


def save_madlad(folder, *, tags=MADLAD_TAGS, end_bias=2.0, **config):
    folder.mkdir(parents=True)
    model_bytes, pieces = train_pieces(
        [line.replace("<2de>", "") for line in LINES],
        vocab_size=400,
        user_defined_symbols=["\n", *tags],
        byte_fallback=True,
        remove_extra_whitespaces=False,
    )
    (folder / "spiece.model").write_bytes(model_bytes)
    shape = {
        "vocab_size": len(pieces) + 3,
        "d_model": 64,
        "d_kv": 32,
        "num_heads": 3,
        "d_ff": 96,
        "num_layers": 2,
        "feed_forward_proj": "gated-gelu",
        "tie_word_embeddings": False,
        "decoder_start_token_id": 0,
        "pad_token_id": 1,
        "eos_token_id": 2,
    }
    model = transformers.T5ForConditionalGeneration(transformers.T5Config(**shape | config))
    model.lm_head.weight = torch.nn.Parameter(model.lm_head.weight.clone())
    randomize(model)
    with torch.no_grad():
        first_byte = 3 + pieces.index("<0x00>")
        model.lm_head.weight[first_byte : first_byte + 256] *= 0.6  # or it would write little else
        model.lm_head.weight[2] *= end_bias  # so that some hypotheses end
    model.save_pretrained(folder)
    edit_json(folder / "config.json", tie_word_embeddings=False)
    absent = ("shared.weight", "encoder.embed_tokens.weight")  # the hub's file has only the decoder's name for them
    tensors = {name: tensor for name, tensor in model.state_dict().items() if name not in absent}
    save_file(tensors, folder / "model.safetensors", {"format": "pt"})
    return model
