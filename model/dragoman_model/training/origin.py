"""Where a run starts: a new vocabulary and random weights, or a Marian checkpoint's."""

import shutil
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import torch
from torch import nn

from dragoman_model.checkpoint import Checkpoint
from dragoman_model.checkpoint.files import JsonFile
from dragoman_model.checkpoint.marian import MARIAN
from dragoman_model.checkpoint.tokenizer import Tokenizer
from dragoman_model.training.corpus import Pair
from dragoman_model.training.export import write_config
from dragoman_model.training.recipe import Recipe
from dragoman_model.training.vocabulary import learn_vocabulary
from dragoman_model.transformer import Transformer


def write_template(
    folder: Path, pairs: Sequence[Pair], languages: Pair, recipe: Recipe, parent: Checkpoint | None
) -> None:
    """Write every file of the finished model except its weights."""
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    if parent:
        for name in MARIAN.tokenizer_files(parent.folder):
            shutil.copyfile(parent.folder / name, folder / name)
        special = parent.tokenizer.special
        pad = parent.tokenizer.source.ids.get("<pad>", special.start)
        write_config(replace(parent.config, dropout=recipe.dropout), special, pad, folder)
    else:
        size, special = learn_vocabulary(pairs, recipe.vocab_size, languages, folder)
        write_config(recipe.config(size), special, special.start, folder)


def first_model(template: Path, recipe: Recipe, parent: Checkpoint | None) -> tuple[Transformer, Tokenizer]:
    file = JsonFile(template / "config.json")
    stored = MARIAN.read_config(file)
    tokenizer = MARIAN.read_tokenizer(file, stored)
    torch.manual_seed(recipe.seed)
    model = Transformer(stored if parent else recipe.config(stored.target_vocab_size))
    if parent:
        model.load_state_dict(parent.build_model().state_dict())
        return model, tokenizer
    for module in model.modules():
        if isinstance(module, nn.Linear) and module is not model.output:
            # Smaller than Xavier's, which post-norm layers are slow to recover from (Nguyen and Salazar 2019).
            nn.init.normal_(module.weight, std=(2 / (5 * model.config.d_model)) ** 0.5)
            nn.init.zeros_(module.bias)
    model.decoder.embedding.weight.data[tokenizer.special.start] = 0
    return model, tokenizer
