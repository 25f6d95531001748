"""BERT-base's vectors and GPT-2's text against transformers and sentence-transformers, and WiC."""

import argparse
import lzma
import tempfile
import time
from importlib.util import find_spec
from itertools import islice

import numpy as np
import torch
import transformers
from harness import THREADS, data, header, row, workspace
from scipy.stats import spearmanr

import firth

BERT = "google-bert/bert-base-uncased"
GPT = "openai-community/gpt2"
BATCH = 32
PARAGRAPHS = 192
NEW_TOKENS = 100
FEATURES = torch.cpu.get_capabilities()
PROMPTS = ["The history of the word begins", "In a distant valley, scientists found", "My favourite recipe is"]


def measured(call, *arguments):
    started = time.perf_counter()
    return call(*arguments), time.perf_counter() - started


def transformers_embedder(device):
    tokenizer = transformers.AutoTokenizer.from_pretrained(BERT)
    model = transformers.AutoModel.from_pretrained(BERT)

    @torch.inference_mode()
    def embed_batch(texts):
        inputs = tokenizer(texts, padding=True, return_tensors="pt").to(device)
        real = inputs["attention_mask"][..., None]
        return ((model.to(device)(**inputs).last_hidden_state * real).sum(1) / real.sum(1)).cpu().numpy()

    return lambda texts: np.concatenate([embed_batch(texts[i : i + BATCH]) for i in range(0, len(texts), BATCH)])


def precisions(device):
    """Emulated bfloat16 would take hours, and no one would choose it."""
    return ["float32"] + ["bfloat16"] * bool(device != "cpu" or FEATURES.get("avx512_bf16"))


def embedders(device):
    from sentence_transformers import SentenceTransformer

    yield "transformers, float32", transformers_embedder(device)
    if "bfloat16" in precisions(device):
        yield "sentence-transformers, bfloat16", SentenceTransformer(BERT, device=device).bfloat16().encode
    if find_spec("optimum") and device == "cpu":
        yield from onnx_embedders()
    quantized = ["int8"] if device == "cpu" else []
    for precision in precisions(device) + quantized:
        yield f"firth, {precision}", firth.load(BERT, device=device, precision=precision).embed


def onnx_embedders():
    import onnxruntime
    from sentence_transformers import SentenceTransformer, export_dynamic_quantized_onnx_model

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = THREADS
    with tempfile.TemporaryDirectory() as folder:
        model = SentenceTransformer(BERT, backend="onnx", model_kwargs={"session_options": options})
        yield "sentence-transformers, ONNX", model.encode
        model.save_pretrained(folder)
        instructions = "avx512_vnni" if FEATURES.get("avx512_vnni") else "avx2"
        export_dynamic_quantized_onnx_model(model, instructions, folder, file_suffix="int8")
        settings = {"file_name": "onnx/model_int8.onnx", "session_options": options}
        model = SentenceTransformer(folder, backend="onnx", model_kwargs=settings)
        yield "sentence-transformers, ONNX int8", model.encode


def cosines(first, second):
    return (first * second).sum(axis=1) / np.linalg.norm(first, axis=1) / np.linalg.norm(second, axis=1)


def embed(device):
    """Paragraphs past 512 tokens are left out, because the peers would cut them."""
    tokenizer = transformers.AutoTokenizer.from_pretrained(BERT)
    pairs = [line.split("\t") for line in data("tasks/stsb/sts-dev.csv").read_text("utf-8").splitlines()]
    with lzma.open(data("corpora/enwiki-raw-sample.txt.xz"), "rt", encoding="utf-8") as lines:
        fitting = (line for line in map(str.strip, lines) if line and len(tokenizer(line).input_ids) <= 512)
        sets = [text for pair in pairs for text in pair[5:7]], list(islice(fitting, PARAGRAPHS))
    tokens = [sum(map(len, tokenizer(texts).input_ids)) for texts in sets]
    baseline = None
    header("", "sentences, tokens/s", "ratio", "cosine", "paragraphs, tokens/s", "ratio", "cosine", "STS-B")
    for name, embedder in embedders(device):
        embedder(sets[0][:BATCH])
        runs = [measured(embedder, texts) for texts in sets]
        cells = []
        baseline = baseline or runs
        for (rows, seconds), (exact, slow), count in zip(runs, baseline, tokens, strict=True):
            cells += [f"{count / seconds:,.0f}", f"{slow / seconds:.2f}", f"{cosines(rows, exact).mean():.4f}"]
        score = spearmanr(cosines(runs[0][0][::2], runs[0][0][1::2]), [float(pair[4]) for pair in pairs]).statistic
        row(name, *cells, f"{100 * score:.1f}")


def generate(device):
    tokenizer = transformers.AutoTokenizer.from_pretrained(GPT)
    peer = transformers.AutoModelForCausalLM.from_pretrained(GPT).to(device)

    def theirs(prompt, count):
        inputs = tokenizer(prompt, return_tensors="pt").to(device)
        ids = peer.generate(**inputs, max_new_tokens=count, do_sample=False, pad_token_id=tokenizer.eos_token_id)
        return tokenizer.decode(ids[0, inputs.input_ids.shape[1] :], skip_special_tokens=True)

    def ours(precision):
        model = firth.load(GPT, device=device, precision=precision)
        return lambda prompt, count: model.generate(prompt, max_tokens=count, temperature=0)

    header("", "tokens/s", "ratio", "the same text")
    writers = {"transformers": theirs} | {f"firth, {kind}": ours(kind) for kind in precisions(device)}
    baseline = None
    for name, write in writers.items():
        write(PROMPTS[0], 5)
        texts, seconds = zip(*(measured(write, prompt, NEW_TOKENS) for prompt in PROMPTS), strict=True)
        rate = sum(map(len, tokenizer(list(texts)).input_ids)) / sum(seconds)
        baseline = baseline or (texts, rate)
        same = sum(text == expected for text, expected in zip(texts, baseline[0], strict=True))
        row(name, f"{rate:.0f}", f"{rate / baseline[1]:.1f}", f"{same} of {len(texts)}")


def wic(device):
    score = firth.evaluate(firth.load(BERT, device=device), "wic")
    train, _, layer = (detail.score for detail in score.details)
    print(f"WiC: {100 * score.score:.1f}% on dev, {100 * train:.1f}% on train, on layer {layer}")


if __name__ == "__main__":
    cases = {case.__name__: case for case in (embed, generate, wic)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=list(cases), help=", ".join(cases))
    parser.add_argument("--device", default="cpu")
    arguments = parser.parse_args()
    with workspace():
        torch.set_num_threads(THREADS)
        for case in arguments.cases:
            cases[case](arguments.device)
            print()
