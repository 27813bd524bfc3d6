"""Keep a model's packed weights in the disk cache, so that a later start only maps them."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import TYPE_CHECKING, Any, get_type_hints

import numpy as np
from numpy.typing import NDArray

from dragoman_model.array_file import Arrays
from dragoman_model.backends.cpu.tiles import RUNNABLE, Product
from dragoman_model.backends.cpu.weights import PackedModel
from dragoman_model.checkpoint.loader import choose_child
from dragoman_model.child_process import Library
from dragoman_model.config import TransformerConfig
from dragoman_model.decoding.interface import SpecialTokens
from dragoman_model.disk_cache import ArrayCache, make_key

if TYPE_CHECKING:
    from dragoman_model.transformer import Transformer

# The sources are the readable model, its loader, and the kernels with the code that packs weights for them.
PACKED_WEIGHTS = ArrayCache("packed weights", sources=("*.py", "checkpoint/*.py", "backends/cpu/*.py"))


def find_packed(
    build: Callable[[], "Transformer"],
    digest: str | None,
    config: TransformerConfig,
    special: SpecialTokens,
    product: Product,
) -> PackedModel:
    """Return a model's packed weights. With a `digest` they are cached, and `build` must be picklable."""
    pack = partial(_build_and_pack, build, special, product.name)
    if digest is None:
        return pack()
    return load_or_pack(make_key(digest, config, special), product, pack, choose_child(config, "pytorch"))


def load_or_pack(
    model_key: str, product: Product, pack: Callable[[], PackedModel], in_child: Library | None = None
) -> PackedModel:
    """Map a model's packed weights, calling `pack` first if they are not cached.

    `model_key` must cover all that `pack` depends on, besides the product and the code.
    """
    key = make_key(model_key, product.name, RUNNABLE.index(product))  # the weights name their product by that index
    packed: PackedModel = unflatten(PackedModel, PACKED_WEIGHTS.get(key, partial(_pack_to_arrays, pack), in_child))
    return packed


def _build_and_pack(build: Callable[[], "Transformer"], special: SpecialTokens, product_name: str) -> PackedModel:
    from dragoman_model.backends.cpu.packing import pack_model  # imports PyTorch

    return pack_model(build(), special, next(product for product in RUNNABLE if product.name == product_name))


def _pack_to_arrays(pack: Callable[[], PackedModel]) -> Arrays:
    return dict(flatten(pack()))


def flatten(fields: Any, prefix: str = "") -> Iterator[tuple[str, NDArray[Any]]]:
    """Yield the arrays and numbers of nested named tuples, under names such as `encoder.switches.gated`."""
    for name, value in fields._asdict().items():
        if isinstance(value, tuple):
            yield from flatten(value, f"{prefix}{name}.")
        else:
            yield f"{prefix}{name}", np.asarray(value)


def unflatten(kind: Any, arrays: Arrays, prefix: str = "") -> Any:
    """Build the named tuple of type `kind` that `flatten` took apart."""
    fields = {}
    for name, field_kind in get_type_hints(kind).items():
        if hasattr(field_kind, "_fields"):
            fields[name] = unflatten(field_kind, arrays, f"{prefix}{name}.")
        else:
            array = arrays[f"{prefix}{name}"]
            fields[name] = array if array.ndim else field_kind(array)
    return kind(**fields)
