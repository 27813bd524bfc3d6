import math
from collections import Counter
from dataclasses import replace
from itertools import islice

import pytest
import torch

from dragoman_model.backends.probe import log_probabilities
from dragoman_model.checkpoint import load_checkpoint
from dragoman_model.checkpoint.tokenizer import Direction
from dragoman_model.checkpoint.weights import skeleton
from dragoman_model.training import TrainingError, corpus, state, trainer
from dragoman_model.training.batches import endless_batches
from dragoman_model.training.recipe import PRESETS, Recipe
from dragoman_model.training.run import Plan, Run
from dragoman_model.training.team import Team, own_device
from tests.support.numbers import number_pairs

RECIPE = Recipe(80, 1, 32, 64, 2, batch_tokens=300, steps=12, warmup=4, learning_rate=0.01, save_every=4, average=2)
PAIRS = number_pairs(200)


def slow(*values):
    return [pytest.param(value, marks=pytest.mark.slow) for value in values]


@pytest.fixture
def start(tmp_path):
    def start(name="model", *, plan=None, dropped=None, **changes):
        usual = Plan(PAIRS, None, Direction("en", "de"), replace(RECIPE, **changes), tmp_path / name, lambda *_: 0.0)
        return Run(replace(usual, **plan or {}), Team(torch.device("cpu")), Counter() if dropped is None else dropped)

    return start


def finished(run):
    list(run.learn())
    run.finish(torch.float32)
    return run._plan.folder


def test_the_presets_have_the_papers_sizes_and_rates():
    sizes = [sum(p.numel() for p in skeleton(PRESETS[name].config(37_000)).parameters()) for name in ("base", "big")]
    assert sizes == pytest.approx([65e6, 213e6], rel=0.04)
    for step in (1, 4000, 100_000):
        assert PRESETS["base"].rate(step, 512, 0.5) == pytest.approx(512**-0.5 * min(step**-0.5, step * 4000**-1.5))
    cooled = replace(RECIPE, cooldown=0.5)
    assert [cooled.rate(4, 32, progress) for progress in (0.5, 0.75, 1)] == pytest.approx([0.01, 0.005, 0])


def test_dropped_pairs_are_counted_by_reason(start):
    bad = [("", "x"), ("a", "a "), PAIRS[0], ("one " * 300, "eins " * 300), ("two", "zwei " * 40), ("SIX", "sechs")]
    run = start(plan={"pairs": PAIRS + bad, "validation": [("six", "sechs")]}, dropped=(dropped := Counter()))
    assert (len(run.examples), list(dropped.values())) == (len(PAIRS), [1] * len(bad))
    rare = start("rare", plan={"validation": [("six", "ж"), bad[3]]}, dropped=(dropped := Counter()))
    assert (len(rare.held_out), dropped) == (1, {"too long, in the validation text": 1})
    with pytest.raises(TrainingError, match=r"No pair is left to train on.*an empty side: 1"):
        start("other", plan={"pairs": bad[:1]})


def test_the_vocabulary_changes_nothing_but_white_space(start):
    text = "“你好，世界！” m² ½ Ｆ"
    tokenizer = start(plan={"pairs": [*PAIRS, ("hello", text)], "validation": PAIRS[:1]})._tokenizer
    assert tokenizer.decode_target(tokenizer.encode_target(text.replace(" ", "\r\n\t\u3000"))) == text
    unknown = Counter()
    assert (corpus.encode([("one", "ж")], tokenizer, Direction("en", "de"), 512, unknown), unknown.total()) == ([], 1)
    with pytest.raises(TrainingError, match="Raise --vocab-size"):
        start("other", vocab_size=8)


def test_an_epoch_has_every_example_once_within_the_token_count(start):
    examples = start().examples
    batches = [[id(each) for each in batch] for batch in islice(endless_batches(examples, 100, 1, 0), 60)]
    seen, lengths = [each for batch in batches for each in batch], {id(e): max(map(len, e)) for e in examples}
    first, second = seen[: len(examples)], seen[len(examples) : 2 * len(examples)]
    assert sorted(first) == sorted(second) == sorted(lengths)
    assert first != second
    assert all(len(batch) * max(map(lengths.get, batch)) <= 100 for batch in batches)
    assert [[id(e) for e in batch] for batch in islice(endless_batches(examples, 100, 1, 37), 23)] == batches[37:]


def test_the_loss_is_that_of_the_distribution_that_is_served(start):
    run = start()
    found, model, special = run.trainer.loss(run.held_out), run.trainer.model, run._tokenizer.special
    scores = [
        log_probabilities(model, special, source.tolist(), [target[:-1].tolist()])[0, range(len(target)), target]
        for source, target in run.held_out
    ]
    assert found == pytest.approx(-torch.cat(scores).mean().item(), abs=1e-5)


def test_a_batch_taken_in_parts_has_the_same_gradient(start, monkeypatch):
    def gradient(name):
        run = start(name, dropout=0.0)
        run.trainer.learn(run.examples[:40], 1, 0.0)
        return torch.cat([parameter.grad.flatten() for parameter in run.trainer.model.parameters()])

    whole = gradient("whole")
    monkeypatch.setattr(trainer, "TOKENS_AT_ONCE", 30)
    torch.testing.assert_close(gradient("parts"), whole)


@pytest.mark.parametrize("options", [{}, {"positions": "learned"}, {"plan": {"bf16": True}}, {"weight_decay": 0.1}])
def test_the_export_computes_what_the_trained_model_does(start, options):
    run = start(**options)
    checkpoint = load_checkpoint(finished(run))
    special, source, target = checkpoint.tokenizer.special, *(side.tolist() for side in run.examples[0])
    trained, loaded = (
        log_probabilities(m, special, source, [target]) for m in (run.trainer.model, checkpoint.build_model())
    )
    torch.testing.assert_close(loaded, trained, atol=1e-4, rtol=0)
    assert checkpoint.config.positions == options.get("positions", "sinusoidal_halves")
    assert special.start == checkpoint.config.target_vocab_size - 1
    assert not checkpoint.build_model().decoder.embedding.weight[-1].any()


@pytest.mark.parametrize(("loss_of_last", "saves"), [(math.inf, 2), (0.0, 1)])
def test_the_result_is_the_mean_of_the_last_saves_unless_the_last_is_better(start, loss_of_last, saves):
    run, seen = start(), []
    for event in run.learn():
        if isinstance(event, state.Validation):
            seen.append(run.trainer.model.output.weight.detach().clone())
    run.state.history[-1] = replace(run.state.history[-1], loss=loss_of_last)
    assert run.finish(torch.float32)[0] == saves
    torch.testing.assert_close(run.trainer.model.output.weight, sum(seen[-saves:]) / saves)
    assert sorted(path.name for path in run._store.glob("*.pt")) == ["state.pt", "weights-12.pt", "weights-8.pt"]


@pytest.mark.parametrize("fatal_write", [3, *slow(0, 1, 2, 5)])
def test_a_run_that_dies_in_any_write_resumes_to_the_same_end(start, monkeypatch, fatal_write):
    writes, save = iter(range(100)), torch.save

    def dying(value, file):
        if next(writes) == fatal_write:
            file.write(b"half")
            raise KeyboardInterrupt
        save(value, file)

    monkeypatch.setattr(torch, "save", dying)
    with pytest.raises(KeyboardInterrupt):
        list(start().learn())
    resumed = start()
    assert resumed.state.step == 4 * (fatal_write // 2)
    results = [
        (finished(run) / "model.safetensors").read_bytes() for run in (resumed, start("alone"), start("other", seed=2))
    ]
    assert results[0] == results[1] != results[2]


def test_a_folder_is_never_taken_over(start, tmp_path):
    folder = finished(start())
    with pytest.raises(TrainingError, match="another --dropout and text"):
        start(dropout=0.2, plan={"pairs": PAIRS[1:]})
    assert start(steps=20).progress == 12 / 20
    torch.save({"version": state.VERSION + 1}, folder / "training/state.pt")
    with pytest.raises(TrainingError, match="Upgrade"):
        start()
    (folder / "training/state.pt").write_bytes(b"half")
    with pytest.raises(TrainingError, match="damaged"):
        start()
    (folder / "training/state.pt").unlink()
    with pytest.raises(TrainingError, match="not empty"):
        start()


def test_a_time_budget_ends_the_run_and_counts_the_time_before_resuming(start):
    run = start(plan={"seconds": 1e-9})
    finished(run)
    assert (run.state.step, list(start(plan={"seconds": 1e-9}).learn())) == (1, [])


def test_a_loss_that_is_not_a_number_stops_the_run(start):
    run = start()
    run.trainer.model.output.weight.data[3] = math.nan
    with pytest.raises(TrainingError, match="not a number at step 1"):
        list(run.learn())


@pytest.mark.parametrize("name", ["marian", *slow("marian-separate", "marian-sharded")])
def test_fine_tuning_starts_from_the_parent_and_improves_on_it(start, folder_of, name):
    parent = load_checkpoint(folder_of(name))
    pairs = [(source, target.replace("ü", "u").replace("z", "s").replace("v", "f")) for source, target in PAIRS]
    run = start(plan={"parent": parent, "direction": parent.tokenizer.directions[0], "pairs": pairs})
    assert torch.equal(run.trainer.model.output.weight, parent.build_model().output.weight)
    before, child = run.trainer.loss(run.held_out), load_checkpoint(finished(run))
    assert run.trainer.loss(run.held_out) < before - 0.5
    assert (child.config, child.tokenizer.special) == (replace(parent.config, dropout=0.1), parent.tokenizer.special)
    assert torch.equal(child.build_model().output.weight, run.trainer.model.output.weight)
    with pytest.raises(TrainingError, match="another --init"):
        start(plan={"parent": child, "direction": parent.tokenizer.directions[0], "pairs": pairs})


def test_each_process_of_a_team_takes_its_own_card(monkeypatch):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    assert own_device("auto") == "auto"
    monkeypatch.setenv("WORLD_SIZE", "2")
    monkeypatch.setenv("LOCAL_RANK", "1")
    assert [own_device(name) for name in ("auto", "cuda", "cpu")] == ["cuda:1", "cuda:1", "cpu"]
