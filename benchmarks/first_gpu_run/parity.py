"""Compare the bundled models on the device, in 16 bits, with the CPU in fp32."""

import sys

from benchmarks.first_gpu_run.subject import BundledModel, Subject, count_same_translations, read_subject
from benchmarks.report import print_row
from benchmarks.served import Served
from dragoman_model.backends.device import CPU
from dragoman_model.backends.float_ladders import FLOAT_TYPES
from dragoman_model.backends.probe import check_results

MIN_SAME_SHARE = 0.75  # rounding may break a near tie either way. On a CPU, bf16 leaves 96% or more the same


def compare(subject: Subject, name: str, lines: list[str]) -> list[str]:
    """Print a model's rows, and return the CPU's translations. Fails if scores, attention or too many tokens differ."""
    model = BundledModel(name)
    blueprint = model.blueprint
    served, exact = subject.serve(blueprint), Served(blueprint, CPU, "fp32", "pytorch")
    precision = served.runtime.precision
    searches = {"Prefixes and next tokens": model.encode_with_every_option(lines)}
    searches |= {"Greedy": model.encode(lines, 1), "Beam 4": model.encode(lines, 4)}
    for search, sentences in searches.items():
        ours, theirs = served.translate(sentences), exact.translate(sentences)
        readable, dtype = blueprint.build(), FLOAT_TYPES[precision]
        gap = check_results(readable, blueprint.special, dtype, blueprint.find_heads(), sentences, ours)
        same = count_same_translations(ours, theirs)
        print_row(f"{name} in {precision}", search, f"{gap:.4f}", f"{same} of {len(lines)}", model.decode(ours)[0])
        if same < MIN_SAME_SHARE * len(lines):
            sys.exit(f"Fewer than {MIN_SAME_SHARE:.0%} of the translations are the same.")
    return model.decode(theirs)


def main() -> None:
    subject = read_subject()
    print_row("Model", "Search", "Largest gap a token", "Same as the CPU", "The first line", header=True)
    chinese_lines = compare(subject, "en-zh", subject.english_lines())
    compare(subject, "zh-en", chinese_lines)


if __name__ == "__main__":
    main()
