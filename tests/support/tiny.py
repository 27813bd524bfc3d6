"""Small random checkpoints, saved by transformers itself."""

import io
import json
import random

import sentencepiece
import torch
import transformers

from tests.support import SENTENCES
from tests.support.weights import randomize

GERMAN = [
    "Das Haus ist wunderbar.",
    "Die Fähre hatte Verspätung, also warteten wir drinnen und tranken eine Tasse Tee.",
    "Meine Schwester hat das Meer noch nie gesehen.",
    "Wenn es morgen regnet, spielen die Kinder in der alten Scheune hinter der Schule.",
]


def train_pieces(lines, **options):
    model = io.BytesIO()
    options = {"vocab_size": 120, "hard_vocab_limit": False, "minloglevel": 2} | options
    sentencepiece.SentencePieceTrainer.train(sentence_iterator=iter(lines), model_writer=model, **options)
    cutter = sentencepiece.SentencePieceProcessor(model_proto=model.getvalue())
    return model.getvalue(), [cutter.id_to_piece(token) for token in range(3, len(cutter))]


def _table(pieces, extra=()):
    shuffled = sorted({*pieces, *extra, "<unk>", "</s>"})
    random.Random(len(shuffled)).shuffle(shuffled)  # so that no id agrees with SentencePiece's own
    return {piece: token for token, piece in enumerate([*shuffled, "<pad>"])}


def save_marian(
    folder,
    *,
    separate=False,
    tags=(),
    languages=("en", "de"),
    end_bias=1.5,
    shard_size="1GB",
    corpus=(SENTENCES, GERMAN),
    **config,
):
    folder.mkdir(parents=True)
    (source_model, source_pieces), (target_model, target_pieces) = map(train_pieces, corpus)
    (folder / "source.spm").write_bytes(source_model)
    (folder / "target.spm").write_bytes(target_model)
    source = target = _table(source_pieces + target_pieces, tags)
    if separate:
        source, target = _table(source_pieces), _table(target_pieces)
        (folder / "target_vocab.json").write_text(json.dumps(target))
    (folder / "vocab.json").write_text(json.dumps(source))
    transformers.MarianTokenizer(
        *(str(folder / name) for name in ("source.spm", "target.spm", "vocab.json")),
        target_vocab_file=str(folder / "target_vocab.json") if separate else None,
        source_lang=languages[0],
        target_lang=languages[1],
        separate_vocabs=separate,
    ).save_pretrained(folder)
    shape = {
        "vocab_size": len(source),
        "decoder_vocab_size": len(target),
        "share_encoder_decoder_embeddings": not separate,
        "d_model": 64,
        "encoder_layers": 3,
        "decoder_layers": 2,
        "encoder_attention_heads": 4,
        "decoder_attention_heads": 4,
        "encoder_ffn_dim": 96,
        "decoder_ffn_dim": 80,
        "max_position_embeddings": 96,
        "activation_function": "swish",
        "scale_embedding": True,
        "pad_token_id": target["<pad>"],
        "decoder_start_token_id": target["<pad>"],
        "eos_token_id": target["</s>"],
        "forced_eos_token_id": target["</s>"],
    }
    model = randomize(transformers.MarianMTModel(transformers.MarianConfig(**shape | config)))
    model.final_logits_bias.normal_(std=0.3, generator=torch.Generator().manual_seed(1))
    model.final_logits_bias[0, target["</s>"]] = end_bias
    model.final_logits_bias[0, target["<pad>"]] = 5.0  # as in real models, so that failing to mask it shows
    model.save_pretrained(folder, max_shard_size=shard_size)
    return model


def resave_as_bin(folder, model, dtype=torch.float32):
    """As older transformers did: every alias of a tied tensor, and the position tables."""
    (folder / "model.safetensors").unlink()
    torch.save(model.to(dtype).state_dict(), folder / "pytorch_model.bin")


def save_t5(folder, **config):
    folder.mkdir(parents=True)
    model_bytes, pieces = train_pieces(SENTENCES + GERMAN, pad_id=0, eos_id=1, unk_id=2, bos_id=-1)
    (folder / "spiece.model").write_bytes(model_bytes)
    shape = {
        "vocab_size": len(pieces) + 3 + 10,
        "d_model": 64,
        "d_kv": 16,
        "num_heads": 3,
        "d_ff": 96,
        "num_layers": 3,
        "num_decoder_layers": 2,
        "relative_attention_num_buckets": 8,
        "relative_attention_max_distance": 20,
        "decoder_start_token_id": 0,
        "task_specific_params": {"translation_en_to_de": {"prefix": "to German: "}},
    }
    model = randomize(transformers.T5ForConditionalGeneration(transformers.T5Config(**shape | config)))
    model.save_pretrained(folder)
    return model


def edit_json(path, **changes):
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))
