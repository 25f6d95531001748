"""Plain PyTorch and transformers, as a user would write them without firth."""

import itertools
import re
import time

import torch
from torch import nn
from torch.nn import functional

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"  # as firth and Trainer choose
WARM_UP_STEPS = 5
PROBE_EPOCHS = 6
PROBE_BATCH = 512


def plain_lstm_speed(path, method, seconds):
    """Tokens a second of a tied float32 LSTM with a full softmax, and the same optimizer and batches as firth's."""
    words = {}
    ids = torch.tensor(
        [words.setdefault(word, len(words)) for word in path.read_text().replace("\n", " <eos> ").split()]
    )
    columns = method.batch_tokens // method.window
    text = ids[: len(ids) // columns * columns].view(columns, -1).T.contiguous().to(DEVICE)
    table = nn.Embedding(len(words), method.dim)
    output = nn.Linear(method.dim, len(words))
    between_layers = method.dropout if method.layers > 1 else 0
    lstm = nn.LSTM(method.dim, method.dim, method.layers, dropout=between_layers)
    nn.ModuleList([table, output, lstm]).to(DEVICE)
    table.weight = output.weight
    drop = nn.Dropout(method.dropout)
    weights = [*lstm.parameters(), *output.parameters()]
    optimizer = torch.optim.AdamW(weights, 1e-3, fused=True)
    state = None
    for step, start in enumerate(range(0, len(text) - method.window, method.window)):
        if step <= WARM_UP_STEPS:
            started = time.perf_counter()
            tokens = 0
        batch = text[start : start + method.window + 1]
        features, state = lstm(drop(table(batch[:-1])), state)
        optimizer.zero_grad()
        functional.cross_entropy(output(drop(features)).flatten(0, 1), batch[1:].flatten()).backward()
        nn.utils.clip_grad_norm_(weights, 1)
        optimizer.step()
        state = tuple(part.detach() for part in state)
        tokens += method.batch_tokens
        if time.perf_counter() - started > seconds:
            break
    return tokens / (time.perf_counter() - started)


def bert_pretraining_speed(start, path, method, seconds):
    """Tokens of text a second, in float32. Every example is full, and the optimizer and dropout are firth's."""
    import transformers

    tokenizer = transformers.AutoTokenizer.from_pretrained(start)
    dropouts = dict.fromkeys(("hidden_dropout_prob", "attention_probs_dropout_prob"), method.dropout)
    model = transformers.BertForPreTraining.from_pretrained(start, **dropouts).to(DEVICE).train()
    collate = transformers.DataCollatorForLanguageModeling(tokenizer)
    optimizer = torch.optim.AdamW(model.parameters(), 1e-4, fused=True)
    lines = tokenizer(path.read_text("utf-8").splitlines(), add_special_tokens=False, verbose=False).input_ids
    ids = [id for line in lines for id in line]
    size = method.window - 3
    count = method.batch_tokens // method.window
    first = [tokenizer.cls_token_id]
    joint = [tokenizer.sep_token_id]
    half = size // 2
    for step in itertools.count():
        if step <= 1:
            started = time.perf_counter()
            tokens = 0
        texts = [ids[at : at + size] for at in torch.randint(len(ids) - size, [count]).tolist()]
        batch = collate([{"input_ids": first + text[:half] + joint + text[half:] + joint} for text in texts])
        batch["token_type_ids"] = (torch.arange(method.window) > half + 1).long().expand(count, -1)
        batch["next_sentence_label"] = torch.zeros(count).long()
        optimizer.zero_grad()
        model(**{name: values.to(DEVICE) for name, values in batch.items()}).loss.backward()
        nn.utils.clip_grad_norm_(model.parameters(), 1)
        optimizer.step()
        tokens += count * size
        if step and time.perf_counter() - started > seconds:
            return tokens / (time.perf_counter() - started)


def part_of_speech_accuracy(model, folder):
    """Of a linear probe on each layer, fitted on CoNLL-2003's training set and scored on `eng.testa`."""
    tags = {}
    splits = []
    for name in ("eng.train", "eng.testa"):
        blocks = re.split(r"\n\s*\n", (folder / name).read_text().strip())
        sentences = [[line.split() for line in block.splitlines()] for block in blocks if "-DOCSTART-" not in block]
        encodings = model.encode([[row[0] for row in rows] for rows in sentences], layer="all")
        labels = [tags.setdefault(row[1], len(tags)) for rows in sentences for row in rows]
        splits.append((torch.cat([torch.from_numpy(text.matrix) for text in encodings], 1), torch.tensor(labels)))
    (train_layers, labels), (dev_layers, dev_labels) = splits
    for train, dev in zip(train_layers, dev_layers, strict=True):
        torch.manual_seed(0)
        deviation, mean = torch.std_mean(train, 0)
        train = (train - mean) / deviation
        dev = (dev - mean) / deviation
        probe = nn.Linear(len(mean), len(tags))
        batches = torch.cat([torch.randperm(len(train)) for _ in range(PROBE_EPOCHS)]).split(PROBE_BATCH)
        optimizer = torch.optim.Adam(probe.parameters(), 0.02)
        schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1, 0, len(batches))
        for batch in batches:
            optimizer.zero_grad()
            functional.cross_entropy(probe(train[batch]), labels[batch]).backward()
            optimizer.step()
            schedule.step()
        yield (probe(dev).argmax(1) == dev_labels).float().mean().item()
