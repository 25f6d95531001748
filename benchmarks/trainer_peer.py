"""Fine-tuning with transformers' Trainer, in float32 with dynamic padding, at the settings of firth's task."""

import json
import time

import torch
import transformers
from harness import THREADS
from sklearn.metrics import f1_score
from turns import Outcome

WINDOW = 384  # the settings of BERT's authors for SQuAD
OVERLAP = 128


def fitted(kind, name, tokenizer, rows, task, folder, seed):
    """The trainer, when it ended, and its seconds."""
    torch.set_num_threads(THREADS)
    arguments = transformers.TrainingArguments(
        str(folder / "trainer"),
        per_device_train_batch_size=task.batch_size,
        num_train_epochs=task.epochs,
        learning_rate=task.learning_rate,
        weight_decay=task.weight_decay,
        warmup_steps=0.05,
        seed=seed,
        save_strategy="no",
        report_to="none",
        disable_tqdm=True,
    )
    transformers.set_seed(seed)  # the head is drawn before Trainer sets it
    trainer = transformers.Trainer(
        kind.from_pretrained(name), arguments, train_dataset=rows, processing_class=tokenizer
    )
    trainer.remove_callback(transformers.PrinterCallback)
    seconds = trainer.train().metrics["train_runtime"]
    return trainer, time.monotonic(), seconds


def on_pairs(name, train, dev, task, folder, seed):
    """The result is the F1 on `dev`."""
    kind = transformers.AutoModelForSequenceClassification
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    train, dev = ([{**tokenizer(a, b), "label": int(label)} for a, b, label in rows] for rows in (train, dev))
    trainer, *timing = fitted(kind, name, tokenizer, train, task, folder, seed)
    return Outcome(*timing, f1_score([row["label"] for row in dev], trainer.predict(dev).predictions.argmax(1)))


def on_answers(name, path, task, folder, seed):
    """Trains on a SQuAD file. The result is the folder of the model."""
    kind = transformers.AutoModelForQuestionAnswering
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    passages = [passage for article in json.loads(path.read_text("utf-8"))["data"] for passage in article["paragraphs"]]
    rows = [row for x in passages for asked in x["qas"] for row in answer_windows(tokenizer, asked, x["context"])]
    trainer, *timing = fitted(kind, name, tokenizer, rows, task, folder, seed)
    trainer.save_model(folder / "answers")
    return Outcome(*timing, folder / "answers")


def answer_windows(tokenizer, asked, passage):
    """A window that lacks the answer points at [CLS]."""
    cutting = {"truncation": "only_second", "max_length": WINDOW, "stride": OVERLAP, "return_overflowing_tokens": True}
    answer = asked["answers"][0]
    edges = answer["answer_start"], answer["answer_start"] + len(answer["text"].rstrip()) - 1
    for window in tokenizer([asked["question"]], [passage], **cutting).encodings:
        places = [window.char_to_token(edge, 1) for edge in edges]
        start, end = (0, 0) if None in places else places
        yield {
            "input_ids": window.ids,
            "token_type_ids": window.type_ids,
            "start_positions": start,
            "end_positions": end,
        }
