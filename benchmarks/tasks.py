"""Every task at its defaults on published data, and fine-tuning's speed against transformers' Trainer."""

import argparse
import json
import random
import time
from functools import partial
from typing import NamedTuple
from xml.etree import ElementTree

import torch
import trainer_peer
from harness import FIRTH, THREADS, data, header, options, row, timed, train, unpacked, workspace
from turns import Outcome, in_turns

import firth
from firth.neural.tasks.fine_tuning import TUNED_RATE

BERT, CASED, CHINESE = (f"google-bert/bert-base-{kind}" for kind in ("uncased", "cased", "chinese"))
GPT = "openai-community/openai-gpt"
DISTILBERT = "distilbert/distilbert-base-uncased"
OWN_MODELS = {"skipgram": {}, "elmo": {"minutes": 5}}  # trained on enwiki17m.txt
QUESTION = "Where do water droplets collide with ice crystals to form precipitation?"
PASSAGE = (
    "Precipitation forms as smaller droplets coalesce via collision with other rain drops or ice crystals within a "
    "cloud."
)

LEVEL_DEV = [("a", "b", "0"), ("a", "b", "1")]  # all epochs tie, so firth keeps its last, as Trainer does
SETTINGS = {"batch_size": 16, "learning_rate": TUNED_RATE / 768}  # firth's own for MRPC; one rate for all layers
TURN_SECONDS = 10
COMPARED = "firth on", "Trainer s", "firth s", "ratio", "Trainer F1", "firth F1"


class Case(NamedTuple):
    task: str
    models: str
    train: str
    dev: str | None
    metric: str
    epochs: int | None = None
    test: str | None = None  # scored once, and never used to choose an epoch


SST = ("sst2/train.tsv", "sst2/dev.tsv", "accuracy")
CONLL = ("conll2003/eng.train", "conll2003/eng.testa", "f1")
STS = ("stsb/sts-train.csv", "stsb/sts-dev.csv", "spearman")
COPA = ("copa/copa-dev.xml", None, "accuracy")
CASES = {
    "sst2": Case("classify", BERT, *SST, epochs=1),
    "mrpc": Case("pair", BERT, "mrpc/train.tsv", "mrpc/dev.tsv", "f1"),
    "distilbert-mrpc": Case("pair", DISTILBERT, "mrpc/train.tsv", "mrpc/dev.tsv", "f1"),
    "rte": Case("pair", BERT, "rte/train.tsv", "rte/dev.tsv", "accuracy"),
    "stsb": Case("similarity", BERT, *STS),
    "conll": Case("tag", CASED, *CONLL),
    "copa": Case("choice", BERT, *COPA, test="copa/copa-test.xml"),
    "squad": Case("answer", BERT, "squad/train-subset-v1.1.json", "squad/dev-v1.1.json", "f1", epochs=1),
    "chnsenticorp": Case("classify", CHINESE, "chnsenticorp/train.tsv", "chnsenticorp/dev.tsv", "accuracy", epochs=1),
    "peoples-daily": Case(
        "tag", CHINESE, "peoples-daily-ner/example.dev", None, "f1", test="peoples-daily-ner/example.test"
    ),
    "gpt-stsb": Case("similarity", GPT, *STS),
    "gpt-copa": Case("choice", GPT, *COPA, test="copa/copa-test.xml"),
    "frozen-sst2": Case("classify", "skipgram", *SST),
    "frozen-conll": Case("tag", "skipgram", *CONLL),
    "frozen-conll-elmo": Case("tag", "skipgram elmo", *CONLL),
}


def file_of(name, folder):
    """COPA's XML becomes JSON Lines, in which an option goes on with the premise's sentence."""
    path = data(f"tasks/{name}")
    if path.suffix != ".xml":
        return path
    converted = folder / f"{path.stem}.jsonl"
    with converted.open("w") as file:
        for item in ElementTree.parse(path).iter("item"):
            context = item.findtext("p").rstrip(".") + {"cause": " because", "effect": " so"}[item.get("asks-for")]
            choices = [item.findtext("a1"), item.findtext("a2")]
            record = {"context": context, "options": choices, "label": item.get("most-plausible-alternative")}
            print(json.dumps(record), file=file)
    return converted


def sample_of(path, count, folder):
    """A SQuAD file with a seeded sample of its questions."""
    squad = json.loads(path.read_text("utf-8"))
    passages = [passage for article in squad["data"] for passage in article["paragraphs"]]
    kept = set(random.Random(0).sample([question["id"] for passage in passages for question in passage["qas"]], count))
    for passage in passages:
        passage["qas"] = [question for question in passage["qas"] if question["id"] in kept]
    sample = folder / path.name
    sample.write_text(json.dumps(squad))
    return sample


def model_of(name, folder):
    if name in OWN_MODELS and not (folder / name).exists():
        train(name, unpacked("enwiki17m.txt", folder), folder / name, threads=THREADS, **OWN_MODELS[name])
    return folder / name if name in OWN_MODELS else name


def files_of(case, folder, arguments):
    """To train on, and for dev if the case has one."""
    files = {part: file_of(name, folder) for part, name in (("train", case.train), ("dev", case.dev)) if name}
    if case.task == "answer":
        counts = {"train": arguments.examples, "dev": arguments.dev_examples}
        files |= {part: sample_of(files[part], count, folder) for part, count in counts.items() if count}
    return files


def run(name, folder, arguments):
    case = CASES[name]
    output = folder / "task"
    settings = files_of(case, folder, arguments) | ({"epochs": case.epochs} if case.epochs else {})
    models = [model_of(model, folder) for model in case.models.split()]
    command = *FIRTH, "finetune", case.task, *models, "-o", output, "--overwrite", "--json", "--threads", THREADS
    timing = timed(*command, *options(settings))
    (history,) = json.loads(timing.output)["history"]
    scores = [history["dev"], *history["dev"]["details"]]
    if case.test:
        scores = json.loads(timed(*FIRTH, "eval", output, file_of(case.test, folder), "--json").output)
    score = next(score["score"] for score in scores if score["metric"] == case.metric)
    note = firth.load(output).predict([(QUESTION, PASSAGE)])[0].text if case.task == "answer" else ""
    costs = f"{timing.seconds / 60:.1f}", f"{history['tokens_per_second']:,}", history["precision"]
    row(name, case.metric, f"{100 * score:.1f}", *costs, note)


def speed(folder, arguments):
    """Training alone, without loading or scoring."""
    train_set, dev = (
        [(*cells[3:], cells[0]) for cells in (line.split("\t") for line in path.read_text("utf-8").splitlines()[1:])]
        for path in (data("tasks/mrpc/train.tsv"), data("tasks/mrpc/dev.tsv"))
    )
    train_set = train_set[: arguments.examples]
    task = firth.Pair(epochs=arguments.epochs, **SETTINGS)
    header(f"MRPC, {len(train_set):,} pairs, {task.epochs} epoch(s): seed", *COMPARED)
    for seed in arguments.seed:
        peer = partial(trainer_peer.on_pairs, BERT, train_set, dev, task, folder, seed)
        theirs, model, costs = race(peer, task, train_set, LEVEL_DEV, folder, seed)
        row(seed, *costs, f"{100 * theirs:.1f}", f"{100 * firth.evaluate(model, dev).details[0].score:.1f}")


def squad_speed(folder, arguments):
    """firth scores Trainer's model too, so that only the training differs."""
    train_set, dev = files_of(CASES["squad"], folder, arguments).values()
    task = firth.Answer(epochs=1, **SETTINGS)
    header("SQuAD, 1 epoch: seed", *COMPARED, "Trainer's answer", "firth's answer")
    for seed in arguments.seed:
        peer = partial(trainer_peer.on_answers, BERT, train_set, task, folder, seed)
        saved, model, costs = race(peer, task, train_set, [("Who runs?", "A cat runs.", "A cat")], folder, seed)
        both = firth.load(saved), model
        scores = (f"{100 * firth.evaluate(each, dev).score:.1f}" for each in both)
        row(seed, *costs, *scores, *(each.predict([(QUESTION, PASSAGE)])[0].text for each in both))


def race(peer, task, train_set, dev, folder, seed):
    """The peer's result, firth's model, and the cells that compare their times."""
    own = partial(finetuned, task, train_set, dev, folder / "task", seed)
    (theirs, result), (ours, saved) = in_turns((peer, 2 * TURN_SECONDS), (own, TURN_SECONDS))
    model = firth.load(saved)
    (history,) = model.info()["history"]
    times = f"{theirs:.1f}", f"{ours:.1f}", f"{theirs / ours:.2f}"
    return result, model, (f"{history['device']}, {history['precision']}", *times)


def finetuned(task, train_set, dev, output, seed):
    model = firth.finetune(BERT, task, train=train_set, dev=dev, threads=THREADS, seed=seed)
    ended = time.monotonic()
    model.save(output, overwrite=True)
    return Outcome(ended, model.info()["history"][0]["seconds"], output)


if __name__ == "__main__":
    races = {"speed": speed, "squad-speed": squad_speed}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=[*CASES, "speed"], help=", ".join([*CASES, *races]))
    parser.add_argument("--examples", type=int, help="to train on, against Trainer and for squad; by default all")
    parser.add_argument("--dev-examples", type=int, help="to score, for SQuAD; by default all")
    parser.add_argument("--epochs", type=int, default=3, help="for speed")
    parser.add_argument("--seed", type=int, nargs="+", default=[1], help="against Trainer")
    arguments = parser.parse_args()
    with workspace() as folder:
        torch.set_num_threads(THREADS)
        if set(arguments.cases) - set(races):
            header("", "metric", "score", "minutes", "tokens/s", "precision", "")
        for name in arguments.cases:
            if name in races:
                races[name](folder, arguments)
            else:
                run(name, folder, arguments)
