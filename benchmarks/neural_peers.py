"""Plain PyTorch, as a user would write it without firth."""

import time

import torch
from torch import nn
from torch.nn import functional

WARM_UP_STEPS = 5
PROBE_EPOCHS, PROBE_BATCH = 6, 512


def plain_lstm_speed(path, method, seconds):
    """Tokens a second of a tied float32 LSTM with a full softmax, and the same optimizer and batches as firth's."""
    words = {}
    ids = torch.tensor(
        [words.setdefault(word, len(words)) for word in path.read_text().replace("\n", " <eos> ").split()]
    )
    columns = method.batch_tokens // method.window
    text = ids[: len(ids) // columns * columns].view(columns, -1).T.contiguous()
    table, output = nn.Embedding(len(words), method.dim), nn.Linear(method.dim, len(words))
    lstm = nn.LSTM(method.dim, method.dim, method.layers, dropout=method.dropout * (method.layers > 1))
    table.weight, drop = output.weight, nn.Dropout(method.dropout)
    weights = [*lstm.parameters(), *output.parameters()]
    optimizer, state = torch.optim.AdamW(weights, 1e-3, fused=True), None
    for step, start in enumerate(range(0, len(text) - method.window, method.window)):
        if step <= WARM_UP_STEPS:
            started, tokens = time.perf_counter(), 0
        batch = text[start : start + method.window + 1]
        features, state = lstm(drop(table(batch[:-1])), state)
        optimizer.zero_grad()
        functional.cross_entropy(output(drop(features)).flatten(0, 1), batch[1:].flatten()).backward()
        nn.utils.clip_grad_norm_(weights, 1)
        optimizer.step()
        state, tokens = tuple(part.detach() for part in state), tokens + method.batch_tokens
        if time.perf_counter() - started > seconds:
            break
    return tokens / (time.perf_counter() - started)


def part_of_speech_accuracy(model, folder):
    """Of a linear probe on each layer, fitted on CoNLL-2003's training set and scored on `eng.testa`."""
    tags, splits = {}, []
    for name in ("eng.train", "eng.testa"):
        blocks = (folder / name).read_text().split("\n\n")
        sentences = [[line.split() for line in block.splitlines()] for block in blocks if "-DOCSTART-" not in block]
        encodings = model.encode([[row[0] for row in rows] for rows in sentences], layer="all")
        labels = [tags.setdefault(row[1], len(tags)) for rows in sentences for row in rows]
        splits.append((torch.cat([torch.from_numpy(text.matrix) for text in encodings], 1), torch.tensor(labels)))
    (train_layers, labels), (dev_layers, dev_labels) = splits
    for train, dev in zip(train_layers, dev_layers, strict=True):
        torch.manual_seed(0)
        deviation, mean = torch.std_mean(train, 0)
        train, dev, probe = (train - mean) / deviation, (dev - mean) / deviation, nn.Linear(len(mean), len(tags))
        batches = torch.cat([torch.randperm(len(train)) for _ in range(PROBE_EPOCHS)]).split(PROBE_BATCH)
        optimizer = torch.optim.Adam(probe.parameters(), 0.02)
        schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1, 0, len(batches))
        for batch in batches:
            optimizer.zero_grad()
            functional.cross_entropy(probe(train[batch]), labels[batch]).backward()
            optimizer.step()
            schedule.step()
        yield (probe(dev).argmax(1) == dev_labels).float().mean().item()
