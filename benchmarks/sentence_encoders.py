"""`embed` against sentence-transformers, each at its fastest setting that keeps the vectors.

The settings are tried on a sample of STS-B's training sentences, and the fastest is timed on its dev set. The
peer's ONNX and OpenVINO backends are among them if `optimum-onnx` and `optimum-intel` are installed.
"""

import argparse
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import sentence_transformers
import torch
from harness import THREADS, data, header, row, workspace
from published import FEATURES, cosines, measured, precisions
from scipy.stats import spearmanr
from sentence_transformers import SentenceTransformer

import firth

MODELS = {
    "minilm": "sentence-transformers/all-MiniLM-L6-v2",
    "mpnet": "sentence-transformers/all-mpnet-base-v2",
    "multilingual": "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
}
LEAST_COSINE = 0.99  # the mean with the peer's float32 vectors
SAMPLE = 128
WARM_UP = 8
ONNX_FILES = {"ONNX O3": "onnx/model_O3.onnx", "ONNX int8": "onnx/model_int8.onnx"}


def pairs_of(part, step=1):
    lines = data(f"tasks/stsb/sts-{part}.csv").read_text("utf-8").splitlines()
    rows = [line.split("\t") for line in lines[::step]]
    return [text for cells in rows for text in cells[5:7]], [float(cells[4]) for cells in rows]


def backends():
    modules = {"onnx": "optimum.onnxruntime", "openvino": "optimum.intel"}
    return [backend for backend, module in modules.items() if find_spec("optimum") and find_spec(module)]


def export(name, folder):
    """For the peer's other backends, unless an earlier run has left them."""
    for backend in backends():
        target = str(folder / backend)
        if Path(target).exists():
            continue
        model = SentenceTransformer(name, backend=backend, device="cpu", model_kwargs={"export": True})
        model.save_pretrained(target)
        if backend == "onnx":
            instructions = "avx512_vnni" if FEATURES.get("avx512_vnni") else "avx2"
            sentence_transformers.export_dynamic_quantized_onnx_model(model, instructions, target, file_suffix="int8")
            sentence_transformers.export_optimized_onnx_model(model, "O3", target)


def peers(name, folder):
    """Each setting, with a function that loads it."""
    yield "float32", partial(SentenceTransformer, name, device="cpu")
    if "bfloat16" in precisions("cpu"):
        yield "bfloat16", lambda: SentenceTransformer(name, device="cpu").bfloat16()
    if "onnx" in backends():
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = THREADS
        for setting, file in ONNX_FILES.items():
            settings = {"file_name": file, "session_options": options}
            yield setting, partial(SentenceTransformer, str(folder / "onnx"), backend="onnx", model_kwargs=settings)
    if "openvino" in backends():
        settings = {"ov_config": {"INFERENCE_NUM_THREADS": THREADS}}
        yield (
            "OpenVINO",
            partial(SentenceTransformer, str(folder / "openvino"), backend="openvino", model_kwargs=settings),
        )


def peer_settings(name, folder, arguments):
    """The exact one comes first."""
    for setting, load in peers(name, folder):
        if arguments.peers and setting not in ("float32", *arguments.peers):
            continue
        model = load()
        for size in arguments.batch_sizes:
            yield f"{setting}, batches of {size}", partial(model.encode, batch_size=size)


def own_settings(name):
    for precision in (precisions("cpu")[-1], "int8"):
        yield precision, firth.load(name, device="cpu", precision=precision).embed


def fastest(settings, sample, exact=None):
    """Its name, its function and its cosine; and the exact vectors, which are by default those of the first."""
    best = None
    least_seconds = float("inf")
    for setting, embed in settings:
        embed(sample[:WARM_UP])
        vectors, seconds = measured(embed, sample)
        if exact is None:
            exact = vectors
        cosine = cosines(vectors, exact).mean()
        row("", f"tried: {setting}", f"{len(sample) / seconds:,.0f}", "", f"{cosine:.4f}", "")
        if cosine >= LEAST_COSINE and seconds < least_seconds:
            best = setting, embed, cosine
            least_seconds = seconds
    return best, exact


def sample_of(texts):
    """Of like length, as the texts of a batch are when many have been sorted."""
    by_length = sorted(dict.fromkeys(texts), key=len)
    middle = len(by_length) // 2
    return by_length[middle : middle + SAMPLE]


def compare(model, folder, arguments):
    """The two take turns, and each one's quickest round counts."""
    name = MODELS[model]
    export(name, folder)
    train, _ = pairs_of("train")
    sample = sample_of(train)
    theirs, exact = fastest(peer_settings(name, folder, arguments), sample)
    ours, _ = fastest(own_settings(name), sample, exact)

    texts, scores = pairs_of("dev", arguments.step)
    tools = {"sentence-transformers": theirs, "firth": ours}
    runs = [{tool: measured(embed, texts) for tool, (_, embed, _) in tools.items()} for _ in range(arguments.rounds)]
    peer_seconds = None
    for tool, (setting, _, cosine) in tools.items():
        vectors, seconds = min((run[tool] for run in runs), key=lambda timed: timed[1])
        peer_seconds = peer_seconds or seconds
        score = spearmanr(cosines(vectors[::2], vectors[1::2]), scores).statistic
        speed = f"{len(texts) / seconds:,.0f}", f"{peer_seconds / seconds:.2f}"
        row(model, f"{tool}, {setting}", *speed, f"{cosine:.4f}", f"{100 * score:.1f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", default=list(MODELS), help=", ".join(MODELS))
    parser.add_argument("--exports", type=Path, help="a folder that keeps the peer's exports for later runs")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--step", type=int, default=1, help="time only one pair in so many")
    parser.add_argument("--peers", nargs="+", help="the only settings of the peer to try, such as OpenVINO")
    parser.add_argument("--batch-sizes", type=int, nargs="+", default=[32, 128], help="of the peer")
    arguments = parser.parse_args()
    with workspace() as scratch:
        torch.set_num_threads(THREADS)
        header("", "", "sentences/s", "ratio", "cosine", "STS-B")
        for model in arguments.models:
            compare(model, (arguments.exports or scratch) / model, arguments)
