"""Small Marian models that have learned the self-test's sentences by heart, and so pass it with any tokenizer."""

import json
import shutil

import torch
import transformers
from safetensors.torch import save_model

from dragoman.catalog.check_sentences import find_sentences
from dragoman_model.checkpoint import load_checkpoint
from tests.support import tiny

SMALL = {"d_model": 32, "dropout": 0.0} | {
    f"{stack}_{name}": size
    for stack in ("encoder", "decoder")
    for name, size in (("layers", 1), ("attention_heads", 2), ("ffn_dim", 32))
}


def save_with_real_tokenizer(folder, tokenizer_folder, pair):
    shutil.copytree(tokenizer_folder, folder, copy_function=shutil.copyfile)
    folder.chmod(0o755)
    config = (
        json.loads((folder / "config.json").read_text()) | SMALL | {"torch_dtype": "float32", "num_hidden_layers": 1}
    )
    torch.manual_seed(0)
    model = transformers.MarianMTModel(transformers.MarianConfig(**config))
    save_model(model, folder / "model.safetensors")
    tiny.edit_json(folder / "config.json", **SMALL)
    _teach(folder, model, [pair])


def save_with_own_tokenizer(folder, pairs, **options):
    """The model's tags, if it has any, are in the order of `pairs`."""
    sources, targets = ([line for pair in pairs for line in find_sentences(pair[side])] for side in (0, 1))
    model = tiny.save_marian(folder, corpus=(sources, targets), **SMALL, **options)
    torch.manual_seed(0)
    _teach(folder, transformers.MarianMTModel(model.config), pairs, options.get("tags"))


def _teach(folder, model, pairs, tags=None):
    tokenizer, examples = load_checkpoint(folder).tokenizer, []
    for index, (source, target) in enumerate(pairs):
        prefix = [tokenizer.source.ids[tags[index]]] if tags else []
        for text, translation in zip(find_sentences(source), find_sentences(target), strict=True):
            ids = [*prefix, *tokenizer.source.encode(text), tokenizer.source_end]
            examples.append((torch.tensor(ids), torch.tensor(tokenizer.encode_target(translation))))
    inputs, labels = (
        torch.nn.utils.rnn.pad_sequence(list(side), batch_first=True, padding_value=-100)
        for side in zip(*examples, strict=True)
    )
    optimizer = torch.optim.Adam(model.parameters(), lr=0.01)
    for _ in range(1000):
        loss = model(input_ids=inputs.clamp(min=0), attention_mask=inputs >= 0, labels=labels).loss
        if loss < 0.02:
            break
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
    assert loss < 0.02
    save_model(model, folder / "model.safetensors")
