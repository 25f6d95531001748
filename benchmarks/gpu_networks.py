"""`embed`, fine-tuning and generation on a GPU in bfloat16, beside transformers in the same process.

The models have the shapes of BERT-base and GPT-2, with random weights, and the text is generated. So it needs no
network and no data. Each side warms up, and then they take turns. Neither is compiled.

    python benchmarks/gpu_networks.py [embed] [finetune] [generate]
    python benchmarks/gpu_networks.py --device cpu --tiny       # to try the benchmark itself
"""

import argparse
import os
import statistics
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import tokenizers
import torch
import transformers
from harness import header, row
from sentence_transformers import SentenceTransformer

import firth

SYLLABLES = [consonant + vowel for consonant in "bcdfghjklmnprstvwz" for vowel in "aeiou"]
DISTINCT_WORDS = 80_000
LENGTHS = {"sentences": (18, 80), "passages": (130, 380)}  # in words: the median, and the most
TEXTS_TO_EMBED = {"sentences": 20_000, "passages": 4000}
PEER_BATCHES = 128, 512  # the quicker one counts
BATCH_SIZES = {"sentences": 32, "passages": 16}
STEPS = 150
DEV_EXAMPLES = 400
MARKED_SHARE = 0.15  # of an example's words, which tell its label
RATE = 4e-5
PROMPTS = 2
NEW_TOKENS = 100
TINY = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 32}
TINY_SHARE = 0.01  # of the texts and the steps


class Language:
    """Made-up words at Zipf's frequencies, in texts of log-normal length."""

    def __init__(self):
        self.random = np.random.default_rng(0)
        sizes = np.sort(self.random.integers(1, 5, 2 * DISTINCT_WORDS))
        spellings = self.random.integers(len(SYLLABLES), size=(len(sizes), 4)).tolist()
        words = (
            "".join(SYLLABLES[n] for n in spelling[:size]) for spelling, size in zip(spellings, sizes, strict=True)
        )
        self.words = list(dict.fromkeys(words))[:DISTINCT_WORDS]

    def text(self, kind, marker=None):
        median, most = LENGTHS[kind]
        length = int(np.clip(self.random.lognormal(np.log(median), 0.5), 3, most))
        ranks = (len(self.words) ** self.random.random(length)).astype(int) - 1
        if marker is not None:
            ranks[self.random.random(length) < MARKED_SHARE] = marker
        return " ".join(self.words[rank] for rank in ranks.tolist()) + "."

    def examples(self, kind, count):
        labels = self.random.integers(2, size=count).tolist()
        return [(self.text(kind, marker=1000 + label), str(label)) for label in labels]


def write_bert(language, folder, sizes):
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", ".", *(f"##{syllable}" for syllable in SYLLABLES)]
    config = transformers.BertConfig(**sizes)
    transformers.BertModel(config).save_pretrained(folder)
    (folder / "vocab.txt").write_text("\n".join([*pieces, *language.words][: config.vocab_size]))
    return str(folder)


def write_gpt(language, folder, sizes):
    config = transformers.GPT2Config(bos_token_id=0, eos_token_id=0, **sizes)
    transformers.GPT2LMHeadModel(config).save_pretrained(folder)
    tokenizer = tokenizers.ByteLevelBPETokenizer()
    words = [f" {word}" for word in language.words]
    tokenizer.train_from_iterator(words, config.vocab_size, 1, show_progress=False, special_tokens=["<|endoftext|>"])
    tokenizer.save_model(str(folder))
    return str(folder)


def in_turns(jobs, repeats):
    """The median seconds of each job, and its last result. Each result is on the processor, so no kernel is left."""
    seconds = [[] for _ in jobs]
    results = [None] * len(jobs)
    for _ in range(repeats):
        for number, job in enumerate(jobs):
            started = time.perf_counter()
            results[number] = job()
            seconds[number].append(time.perf_counter() - started)
    return [statistics.median(own) for own in seconds], results


def report(job, unit, count, ours, theirs, agreement):
    row(job, f"{count / ours:,.0f} {unit}/s", f"{count / theirs:,.0f}", f"{theirs / ours:.2f}", agreement)


def embed(language, folder, options):
    """Beside sentence-transformers, which sorts by length, with all of its weights in bfloat16."""
    ours = firth.load(folder, device=options.device, precision="bfloat16")
    theirs = SentenceTransformer(folder, device=options.device, model_kwargs={"dtype": torch.bfloat16})
    exact = SentenceTransformer(folder, device=options.device)

    def peer(texts, batch_size):
        return theirs.encode(texts, batch_size=batch_size, convert_to_tensor=True).float().cpu().numpy()

    for kind, count in TEXTS_TO_EMBED.items():
        texts = [language.text(kind) for _ in range(round(options.share * count))]
        jobs = [partial(ours.embed, texts, pooling="mean"), *(partial(peer, texts, size) for size in PEER_BATCHES)]
        in_turns(jobs, 1)
        (seconds, *peer_seconds), results = in_turns(jobs, options.repeats)
        expected = exact.encode(texts[:200])
        errors = [np.linalg.norm(found[:200] - expected) / np.linalg.norm(expected) for found in results]
        agreement = f"error against float32: {errors[0]:.4f} and {errors[1]:.4f}"
        report(f"embed {len(texts):,} {kind}", "texts", len(texts), seconds, min(peer_seconds), agreement)

    texts = [language.text("sentences") for _ in range(round(options.share * 100))]
    jobs = [
        lambda: np.vstack([ours.embed([text], pooling="mean") for text in texts]),
        lambda: np.vstack([peer([text], 1) for text in texts]),
    ]
    in_turns(jobs, 1)
    seconds, (found, expected) = in_turns(jobs, options.repeats)
    difference = np.linalg.norm(found - expected) / np.linalg.norm(expected)
    report("embed one sentence a call", "texts", len(texts), *seconds, f"difference: {difference:.4f}")


def finetune(language, folder, options):
    """From the folder to the score on dev, after one epoch."""
    for kind, batch_size in BATCH_SIZES.items():
        train = language.examples(kind, round(options.share * STEPS) * batch_size)
        dev = language.examples(kind, round(options.share * DEV_EXAMPLES))
        sides = [partial(side, folder, batch_size, options.device) for side in (tuned_by_firth, tuned_by_peer)]
        in_turns([partial(side, train[: 10 * batch_size], dev) for side in sides], 1)
        seconds, scores = in_turns([partial(side, train, dev) for side in sides], options.repeats)
        agreement = f"accuracy: {scores[0]:.3f} and {scores[1]:.3f}"
        report(f"fine-tune on {len(train):,} {kind}, {batch_size} a step", "texts", len(train), *seconds, agreement)


def tuned_by_firth(folder, batch_size, device, train, dev):
    task = firth.Classify(epochs=1, batch_size=batch_size, learning_rate=RATE)
    model = firth.finetune(folder, task, train=train, dev=dev, device=device, precision="bfloat16")
    return model.info()["history"][-1]["dev"]["score"]


def tuned_by_peer(folder, batch_size, device, train, dev):
    """A plain loop with autocast and fused AdamW. It does less than `Trainer`, and never waits for the loss."""
    torch.manual_seed(0)
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    model = transformers.AutoModelForSequenceClassification.from_pretrained(folder).to(device)
    optimizer = torch.optim.AdamW(model.parameters(), RATE, betas=(0.9, 0.99), fused=True)
    steps = len(train) // batch_size
    schedule = transformers.get_linear_schedule_with_warmup(optimizer, steps // 20, steps)
    autocast = partial(torch.autocast, torch.device(device).type, torch.bfloat16)

    def batches(examples, size):
        for start in range(0, len(examples), size):
            texts, labels = zip(*examples[start : start + size], strict=True)
            inputs = tokenizer(list(texts), padding=True, pad_to_multiple_of=8, return_tensors="np")
            arrays = {**inputs, "labels": np.array(labels, np.int64)}
            yield {name: torch.from_numpy(array).to(device, non_blocking=True) for name, array in arrays.items()}

    model.train()
    for batch in batches(train, batch_size):
        with autocast():
            loss = model(**batch).loss
        loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1)
        optimizer.step()
        schedule.step()
        optimizer.zero_grad()

    model.eval()
    with torch.no_grad(), autocast():
        right = sum((model(**batch).logits.argmax(1) == batch["labels"]).sum() for batch in batches(dev, 128))
    return int(right) / len(dev)


def generate(language, folder, options):
    """One text at a time, beside `generate` with its cache, and all of its weights in bfloat16."""
    ours = firth.load(folder, device=options.device, precision="bfloat16")
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    load = transformers.AutoModelForCausalLM.from_pretrained
    theirs, exact = (load(folder, dtype=dtype).to(options.device) for dtype in (torch.bfloat16, torch.float32))
    prompts = [language.text("sentences") for _ in range(PROMPTS)]

    def written_by_firth(**sampling):
        return [ours.generate(prompt, max_tokens=NEW_TOKENS, seed=0, **sampling) for prompt in prompts]

    def written_by_peer(model, **sampling):
        torch.manual_seed(0)
        texts = []
        for prompt in prompts:
            inputs = tokenizer(prompt, return_tensors="pt").to(options.device)
            (ids,) = model.generate(**inputs, max_new_tokens=NEW_TOKENS, pad_token_id=0, **sampling)
            texts.append(tokenizer.decode(ids[inputs["input_ids"].shape[1] :]))
        return texts

    greedy = [partial(written_by_firth, temperature=0), partial(written_by_peer, theirs, do_sample=False)]
    in_turns(greedy, 1)
    seconds, results = in_turns(greedy, options.repeats)
    expected = written_by_peer(exact, do_sample=False)
    shares = [statistics.mean(map(shared_start, texts, expected)) for texts in results]
    agreement = f"follows float32's text for {shares[0]:.0%} and {shares[1]:.0%} of it"
    report("generate greedily", "tokens", PROMPTS * NEW_TOKENS, *seconds, agreement)

    sampled = [partial(written_by_firth, top_k=50), partial(written_by_peer, theirs, do_sample=True, top_k=50)]
    seconds, results = in_turns(sampled, options.repeats)
    lengths = [sum(map(len, texts)) for texts in results]
    report(
        "generate from the top 50", "tokens", PROMPTS * NEW_TOKENS, *seconds, "characters: {} and {}".format(*lengths)
    )


def shared_start(text, expected):
    return len(os.path.commonprefix([text, expected])) / len(expected)  # noqa: RUF071


JOBS = {"embed": (embed, write_bert), "finetune": (finetune, write_bert), "generate": (generate, write_gpt)}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("jobs", nargs="*", default=list(JOBS))
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument(
        "--cudnn", action="store_true", help="let the peer take cuDNN's attention, which plans each shape"
    )
    parser.add_argument("--tiny", action="store_true", help="tiny models and little text")
    options = parser.parse_args()
    options.share = TINY_SHARE if options.tiny else 1

    torch.backends.cuda.enable_cudnn_sdp(options.cudnn)
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    card = "the processor" if options.device == "cpu" else torch.cuda.get_device_name(options.device)
    print(f"{card}, PyTorch {torch.__version__}, transformers {transformers.__version__}\n")
    header("Job", "firth", "Peer", "Ratio", "firth and the peer")
    with tempfile.TemporaryDirectory() as folder:
        for name in options.jobs:
            job, write_model = JOBS[name]
            torch.manual_seed(0)
            language = Language()
            job(language, write_model(language, Path(folder) / name, TINY if options.tiny else {}), options)


if __name__ == "__main__":
    main()
