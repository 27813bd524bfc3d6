"""The keys of `config.json` and the names of tensors that transformers gives Marian and M2M-100 alike, after BART."""

from dragoman_model.checkpoint.files import MAX_LAYERS, MAX_POSITIONS, MAX_VOCABULARY, JsonFile
from dragoman_model.config import Activation, TransformerConfig

ACTIVATIONS: dict[str, Activation] = {
    "relu": "relu",
    "swish": "silu",
    "silu": "silu",
    "gelu": "gelu",
    "gelu_new": "gelu_tanh",
}
MAX_D_MODEL = 2**13  # a table of positions this wide is computed before any weights are read


def read_shape(file: JsonFile) -> TransformerConfig:
    """Return the paper's model in the sizes that `config.json` gives. A family then applies its own differences."""
    d_model, heads = file.size("d_model", highest=MAX_D_MODEL), file.size("encoder_attention_heads")
    if file.size("decoder_attention_heads") != heads or d_model % heads or d_model % 2:
        raise file.error(
            '"encoder_attention_heads" and "decoder_attention_heads" must be equal and divide an even "d_model". '
            "Use a model of that shape."
        )
    return TransformerConfig(
        source_vocab_size=file.size("vocab_size", highest=MAX_VOCABULARY),
        target_vocab_size=file.size("vocab_size", highest=MAX_VOCABULARY),
        d_model=d_model,
        heads=heads,
        head_dim=d_model // heads,
        encoder_layers=file.size("encoder_layers", highest=MAX_LAYERS),
        decoder_layers=file.size("decoder_layers", highest=MAX_LAYERS),
        encoder_d_ff=file.size("encoder_ffn_dim"),
        decoder_d_ff=file.size("decoder_ffn_dim"),
        dropout=file.fraction("dropout", 0.1),
        max_length=file.size("max_position_embeddings", 1024, MAX_POSITIONS),
        tie_output=file.get("tie_word_embeddings", bool, True),
    )


def stored_names(config: TransformerConfig) -> dict[str, tuple[str, ...]]:
    """Return the stored names of the embedding tables, the output matrix and the layers."""
    encoder, decoder, head = "model.encoder.embed_tokens.weight", "model.decoder.embed_tokens.weight", "lm_head.weight"
    # A tied head comes last. Some conversions stored a wrong one beside the right embeddings.
    tied = (head,) if config.tie_output else ()
    source = (encoder, "model.shared.weight", *((decoder, *tied) if config.share_embeddings else ()))
    target = (decoder, "model.shared.weight", *((encoder,) if config.share_embeddings else ()), *tied)
    names = {
        "encoder.embedding.weight": source,
        "decoder.embedding.weight": target,
        "output.weight": target if tied else (head,),
    }
    for stack, layers in (("encoder", config.encoder_layers), ("decoder", config.decoder_layers)):
        for index in range(layers):
            ours, theirs = f"{stack}.layers.{index}", f"model.{stack}.layers.{index}"
            names[f"{ours}.feed_forward.expand"] = (f"{theirs}.fc1",)
            names[f"{ours}.feed_forward.contract"] = (f"{theirs}.fc2",)
            names[f"{ours}.feed_forward_residual.norm"] = (f"{theirs}.final_layer_norm",)  # not a norm of the stack
            for kind, attention in (("self", "self_attn"), ("cross", "encoder_attn")):
                names[f"{ours}.{kind}_residual.norm"] = (f"{theirs}.{attention}_layer_norm",)
                for part, short in (("query", "q"), ("key", "k"), ("value", "v"), ("output", "out")):
                    names[f"{ours}.{kind}_attention.{part}"] = (f"{theirs}.{attention}.{short}_proj",)
    return names
