import numpy as np
import pytest
from grammar import SENTENCES, sample

import firth


@pytest.mark.parametrize(
    ("method", "options", "settings"),
    [
        ("nnlm", "--direct", {"direct": True}),
        ("rnnlm", "--no-tied --cell gru", {"tied": False, "cell": "gru"}),
        ("elmo", "--filters 4 8 --no-residual", {"filters": [4, 8], "residual": False}),
    ],
)
def test_every_command_takes_a_language_model(cli, write, tmp_path, method, options, settings):
    text = write("\n".join(sample(300)))
    dev = write("\n".join(SENTENCES), "dev.txt")
    model = tmp_path / "model"
    options = f"{options} --dim 8 --hidden 8 --epochs 2 --device cpu --precision bfloat16 --minutes 5".split()
    assert "Perplexity" in cli("train", method, text, "-o", model, "--dev", dev, *options)
    info = cli("info", model, "--json")
    loaded = firth.load(model)
    assert info["settings"].items() >= settings.items()
    assert info["history"][0].items() >= {"dev_tokens": 60, "precision": "bfloat16", "stopped": "epochs"}.items()
    assert "dev_losses" in cli("info", model)
    assert cli("perplexity", model, dev, "--json") == vars(loaded.perplexity(dev))
    assert "unknown_rate" in cli("perplexity", model, dev)
    assert cli("similar", model, "cat", "--json")[0]["word"] == loaded.vectors.most_similar("cat")[0].word
    assert cli("eval", model, write("cat dog 2\ncat the 1\n", "pairs.txt"), "--layer", 1, "--json")[0]["covered"] == 2
    cli("embed", model, dev, "-o", tmp_path / "out.npy", "--layer", -1)
    np.testing.assert_array_equal(np.load(tmp_path / "out.npy"), loaded.embed(SENTENCES, layer=-1))
    cli("convert", model, tmp_path / "out.vec", "--format", "word2vec-text")
    np.testing.assert_array_equal(firth.load(tmp_path / "out.vec").matrix, loaded.vectors.matrix)
    again = cli("train", method, text, "-o", tmp_path / "again", "--start", model, "--epochs", 1, "--json")
    assert (len(again["history"]), again["dim"]) == (2, info["dim"])


def test_generate(cli, language_model, trained, tmp_path):
    language_model("lstm").save(tmp_path / "model")
    assert cli("generate", tmp_path / "model", "the cat often", "--temperature", 0) == "runs\n"
    trained.save(tmp_path / "static")
    assert "static vectors" in cli("generate", tmp_path / "static", "the", fails=True)


def test_every_command_takes_a_published_model(cli, tiny, tiny_folder, write, tmp_path):
    bert = tiny_folder("bert")
    gpt = tiny_folder("gpt2")
    text = write("\n".join(SENTENCES))
    exact = ["--precision", "float32"]
    guess = tiny("bert").fill_mask("the [MASK]")[0][0]
    assert cli("fill-mask", bert, "the [MASK]", "--json")[0] == {"mask": 1, **guess._asdict()}
    assert cli("next-sentence", bert, "the", "cat", "--json") == {
        "probability": tiny("bert").next_sentence("the", "cat")
    }
    assert cli("generate", gpt, "the", "--seed", 3, *exact, "--json")["text"] == tiny("gpt2").generate("the", seed=3)
    assert cli("perplexity", gpt, text, "--json") == vars(tiny("gpt2").perplexity(SENTENCES))
    assert "use(s)" in cli("senses", bert, "runs", text, "-k", 2)
    assert "distill" in cli("similar", bert, "cat", fails=True)
    cli("embed", bert, text, "-o", tmp_path / "out.npy", "--pooling", "cls", "--layer", "1,2", "--lowercase", *exact)
    np.testing.assert_array_equal(
        np.load(tmp_path / "out.npy"), tiny("bert").embed(SENTENCES, pooling="cls", layer=[1, 2])
    )
    for format in ("firth", "huggingface"):
        cli("convert", bert, tmp_path / format, "--format", format)
        assert cli("info", tmp_path / format, "--json") == cli("info", bert, "--json")
    cli("convert", bert, tmp_path / "model.onnx", "--format", "onnx", "--precision", "int8")
    assert b"Quantize" in (tmp_path / "model.onnx").read_bytes()
