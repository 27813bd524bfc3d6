"""A task that a tiny model learns in seconds: number words, from English to German and in reverse order."""

import random

WORDS = dict(zip("one two three four five six".split(), "eins zwei drei vier fünf sechs".split(), strict=True))  # noqa: SIM905


def number_pairs(count, seed=0):
    """Distinct. Reversing needs the positions, so a model that has them wrong cannot pass."""
    generator, pairs = random.Random(seed), {}
    while len(pairs) < count:
        words = generator.choices(list(WORDS), k=generator.randint(2, 5))
        pairs[" ".join(words)] = " ".join(WORDS[word] for word in reversed(words))
    return list(pairs.items())


def write_tsv(path, pairs):
    path.write_text("".join(f"{source}\t{target}\n" for source, target in pairs), "utf-8")
    return path
