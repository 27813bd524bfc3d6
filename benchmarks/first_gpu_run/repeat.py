"""Look for races between GPU threads: the same batch must give the same bits every time.

A sentence alone may round otherwise than in a batch, since cuBLAS chooses its kernels by the number of rows. So there
the bits are only counted, and the scores must be close.
"""

import sys

from benchmarks.first_gpu_run.subject import BundledModel, Results, count_same_translations, read_subject
from benchmarks.report import print_row
from dragoman_model.backends.float_ladders import FLOAT_TYPES
from dragoman_model.backends.probe import TOLERANCES
from dragoman_model.decoding.drive import decode_all

REPEATS, REHEARSAL_REPEATS = 5, 1


def print_comparison(name: str, ours: Results, theirs: Results) -> float:
    """Print a row, and return the largest gap a token between the scores of a translation that both found."""
    bests = [(our[0], their[0]) for our, their in zip(ours, theirs, strict=True) if our[0].tokens == their[0].tokens]
    gaps = [abs(our.log_probability - their.log_probability) / len(our.tokens) for our, their in bests]
    gap, same_bits = max(gaps, default=float("inf")), sum(map(list.__eq__, ours, theirs))
    print_row(name, len(ours), same_bits, count_same_translations(ours, theirs), f"{gap:.4f}")
    return gap


def main() -> None:
    subject, model = read_subject(), BundledModel("en-zh")
    sentences = model.encode_with_every_option(subject.english_lines())
    served = subject.serve(model.blueprint)
    first, problems = decode_all(served.backend, sentences), set()
    print_row("Against the first run", "Sentences", "Same bits", "Same translation", "Largest gap a token", header=True)
    for _ in range(REHEARSAL_REPEATS if subject.is_rehearsal else REPEATS):
        # A new backend gives each sentence the same rows and cells as before.
        again = decode_all(subject.serve(model.blueprint).backend, sentences)
        print_comparison("The same batch", again, first)
        if again != first:
            problems.add("The same batch gave other bits.")
    alone = [decode_all(served.backend, [sentence])[0] for sentence in sentences]
    if not print_comparison("Each alone", alone, first) <= TOLERANCES[FLOAT_TYPES[served.runtime.precision]]:
        problems.add("A sentence alone scores otherwise than in a batch, by more than rounding.")
    sys.exit(" ".join(problems) or None)


if __name__ == "__main__":
    main()
