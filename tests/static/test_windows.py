import heapq

import numpy as np
import pytest
from helpers import refused
from hypothesis import given
from hypothesis import strategies as st

import firth
from firth.models.vectors.output_layer import OutputLayer
from firth.static.counts.any_pair import require_pairs
from firth.static.sgd.block_schedule import BlockSchedule
from firth.static.sgd.huffman import huffman_tree
from firth.static.sgd.windows import SubsampledText, WindowPlan, keep_chances, plan_block


def planned(lengths, chance, window, span, block):
    """Each centre with its reach and its context. A token's id is its position."""
    starts = np.cumsum([0, *lengths])
    size = int(starts[-1])
    text = SubsampledText.of(np.arange(size, dtype=np.int32), starts, np.full(size, chance))
    plan = WindowPlan.for_blocks(block, window)
    for start in range(0, size, block):
        stop = min(start + block, size)
        steps = plan_block(text, text.line_of(start), start, stop, key=3, window=window, span=span, plan=plan)
        for first, last, low, high, reach in plan.steps[:steps].tolist():
            for centre in range(first, last):
                context = [int(plan.words[at]) for at in range(low, high) if 0 < abs(at - centre) <= reach]
                yield int(plan.words[centre]), reach, context


@given(
    st.lists(st.integers(1, 30), min_size=1, max_size=6),
    st.sampled_from([0.3, 1.0]),
    st.integers(1, 6),
    st.sampled_from([1, 2, 8]),
    st.integers(1, 40),
)
def test_windows_stop_at_line_ends_and_blocks_lose_no_pair(lengths, chance, window, span, block):
    kept = [centre for centre, _, _ in planned([sum(lengths) + 100], chance, 1, 1, 1000) if centre < sum(lengths)]
    line_of = np.repeat(range(len(lengths)), lengths)
    lines = [[word for word in kept if line_of[word] == line] for line in range(len(lengths))]
    found = list(planned(lengths, chance, window, span, block))
    assert [centre for centre, _, _ in found] == [word for line in lines if len(line) > 1 for word in line]
    for centre, reach, context in found:
        line = lines[line_of[centre]]
        assert context == [word for at, word in enumerate(line) if 0 < abs(at - line.index(centre)) <= reach]


def test_reach_is_uniform_and_subsampling_keeps_its_share():
    reaches = [reach for _, reach, _ in planned([100_000], 0.4, 5, 2, 5000)]
    assert len(reaches) == pytest.approx(40_000, rel=0.02)
    np.testing.assert_allclose(np.bincount(reaches) / len(reaches), [0, 0.2, 0.2, 0.2, 0.2, 0.2], atol=0.01)


def test_subsampling_follows_the_rule_of_word2vecs_code():
    counts = np.array([9000, 990, 10])
    np.testing.assert_allclose(keep_chances(counts, 0.009), [0.1 + 0.01, (1 / 11) ** 0.5 + 1 / 11, 1])
    assert keep_chances(counts, 0).tolist() == [1, 1, 1]


def test_schedule_covers_each_epoch_once_at_a_falling_rate():
    blocks = list(BlockSchedule(size=1000, block_size=100, epochs=2, learning_rate=0.5, seed=1).blocks())
    orders = [[block.start for block in blocks if block.epoch == epoch] for epoch in range(2)]
    assert sorted(orders[0]) == sorted(orders[1]) == list(range(0, 1000, 100))
    assert orders[0] != orders[1]
    np.testing.assert_allclose([block.rate for block in blocks], np.linspace(0.5, 0, 21)[:-1])


@given(st.lists(st.integers(1, 10_000), min_size=1, max_size=80))
def test_huffman_tree_is_optimal_and_its_probabilities_sum_to_one(counts):
    tree = huffman_tree(np.array(counts, float))
    heap = sorted(counts)
    cost = 0
    while len(heap) > 1:
        joined = heapq.heappop(heap) + heapq.heappop(heap)
        cost += joined
        heapq.heappush(heap, joined)
    assert np.dot(counts, [code.bit_length() - 1 for code in tree.codes.tolist()]) == cost
    weights = np.random.default_rng(0).normal(size=(len(counts), 4)).astype(np.float32)
    assert OutputLayer(weights, branches=tree.branches).probabilities(weights[0]).sum() == pytest.approx(1)


@pytest.mark.parametrize("before", range(6))
def test_the_only_pair_is_found_wherever_slices_end(before, monkeypatch):
    monkeypatch.setattr("firth.runtime.scratch.ITEMS_AT_ONCE", 2)
    alone = [["a"], ["b"], ["a"], ["b"], ["a"], ["b"]]
    apart = ["a", "rare", "odd", "strange", "b"]
    require_pairs(firth.Corpus.from_texts([*alone[:before], apart, *alone[before:]], min_count=2).indexed)
    with refused("No line has two words"):
        require_pairs(firth.Corpus.from_texts([*alone[:before], apart[:-1], *alone[before:]], min_count=2).indexed)


def test_words_outside_the_vocabulary_are_skipped_and_rare_ones_kept():
    ids = np.tile(np.arange(6, dtype=np.int32), 1000)
    text = SubsampledText.of(ids, np.array([0, len(ids)]), np.array([0.2, 1, 0.5, 1]))
    plan = WindowPlan.for_blocks(len(ids), 1)
    steps = plan_block(text, line=0, start=0, stop=len(ids), key=1, window=1, span=1, plan=plan)
    np.testing.assert_allclose(np.bincount(plan.words[:steps]), [200, 1000, 500, 1000], atol=40)
