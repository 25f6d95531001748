import sys
from pathlib import Path

import numpy as np
import pytest
from helpers import FIRTH, knows_topics, run, topic_lines

import firth

TESTS = Path(__file__).parents[1]


@pytest.mark.slow
def test_kernels_are_right_on_a_generic_processor(tmp_path):
    generic = {"NUMBA_CPU_NAME": "generic", "NUMBA_CACHE_DIR": str(tmp_path)}
    assert run(sys.executable, "-c", "from firth.kernels.simd import LANES; print(LANES)", **generic).stdout == "8\n"
    files = [
        "simd_kernels/test_primitives.py",
        "simd_kernels/test_products.py",
        "data/test_indexer.py",
        "formats/test_decimals.py",
    ]
    files += [f"static/test_{name}.py" for name in ("gradients", "glove", "factorizations")]
    files += ["static/test_fasttext.py::test_update_and_loss_match_numpy"]
    result = run(
        sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", *(TESTS / file for file in files), **generic
    )
    assert result.returncode == 0, result.stdout


def test_no_instruction_of_one_architecture_is_named():
    sources = "".join(path.read_text() for path in Path(firth.__file__).parent.rglob("*.py"))
    assert not any(name in sources for name in ("llvm.x86", "llvm.aarch64", "InlineAsm"))


def test_training_works_with_no_place_for_the_compile_cache(write, tmp_path):
    # Permissions do not stop root, so the only place that Numba may try is put under a file.
    nowhere = {"NUMBA_CACHE_LOCATOR_CLASSES": "UserProvidedCacheLocator", "NUMBA_CACHE_DIR": str(write("", "x") / "y")}
    text = write("\n".join(topic_lines()))
    model = tmp_path / "model"
    result = run(*FIRTH, "train", "skipgram", text, "-o", model, "--sample", 0, "--epochs", 3, **nowhere)
    assert (result.returncode, result.stderr) == (0, "")
    assert knows_topics(firth.load(model))


def test_a_second_process_compiles_nothing_and_gives_the_same_vectors(write, tmp_path):
    command = *FIRTH, "train", "skipgram", write("\n".join(topic_lines(200))), "--threads", 1, "-o"
    run(*command, tmp_path / "first")
    log = run(*command, tmp_path / "second", NUMBA_DEBUG_CACHE="1").stdout
    assert "data loaded" in log
    assert "data saved" not in log
    np.testing.assert_array_equal(firth.load(tmp_path / "first").matrix, firth.load(tmp_path / "second").matrix)
