"""CBOW's way from the words of a step to the means of its windows, and back.

The windows of a step stand side by side and have one reach. So each sum follows from the one before, by a row that
enters and a row that leaves.
"""

import numpy as np

from firth.base.arrays import Float32s
from firth.kernels.addresses import address, private_row
from firth.kernels.bits import greater, lesser
from firth.kernels.compiler import inline
from firth.kernels.rows import add_row, aligned_zeros, clear_row, width_of
from firth.kernels.simd import LANES, TILE, Address, add_to, load, store
from firth.static.sgd.inputs import InputRows
from firth.static.sgd.windows import FIRST, HIGH, LAST, LOW, REACH, WindowPlan

# The rows of `means`: one for each window, then their gradients, and then two more.
GRADIENTS = TILE
RUNNING_SUM = 2 * TILE
ZEROS = RUNNING_SUM + 1


def room_for_means(dim: int) -> Float32s:
    return aligned_zeros(ZEROS + 1, dim)


@inline
def average_windows(inputs: InputRows, means: Float32s, plan: WindowPlan, step: int) -> None:
    """Write the mean of each window, without its centre word, and clear its gradient."""
    width = width_of(inputs.matrix, inputs.compiled_width)
    first = plan.steps[step, FIRST]
    low = plan.steps[step, LOW]
    high = plan.steps[step, HIGH]
    reach = plan.steps[step, REACH]

    words = private_row(address(means, RUNNING_SUM), inputs.compiled_width)
    clear_row(words, width)
    for position in range(low, lesser(first + reach, high)):
        add_row(words, _word_at(inputs, plan, position), 1.0, width)

    for centre in range(first, plan.steps[step, LAST]):
        if centre + reach < high:
            add_row(words, _word_at(inputs, plan, centre + reach), 1.0, width)

        size = lesser(centre + reach, high - 1) - greater(centre - reach, low)
        share = np.float32(1) / np.float32(size)
        mean = address(means, centre - first)
        centre_word = _word_at(inputs, plan, centre)
        for d in range(0, width, LANES):
            store(mean, d, (load(words, d) - load(centre_word, d)) * share)
        clear_row(address(means, GRADIENTS + centre - first), width)

        if centre - reach >= low:
            add_row(words, _word_at(inputs, plan, centre - reach), -1.0, width)


@inline
def hand_out_gradients(inputs: InputRows, means: Float32s, plan: WindowPlan, step: int) -> None:
    """Add to each word the gradients of the windows that it stands in, but not that of its own."""
    width = width_of(inputs.matrix, inputs.compiled_width)
    first = plan.steps[step, FIRST]
    last = plan.steps[step, LAST]
    low = plan.steps[step, LOW]
    reach = plan.steps[step, REACH]
    first_gradient = GRADIENTS - first

    gradients = private_row(address(means, RUNNING_SUM), inputs.compiled_width)
    clear_row(gradients, width)
    for centre in range(first, lesser(low + reach, last)):
        add_row(gradients, address(means, first_gradient + centre), 1.0, width)

    for position in range(low, plan.steps[step, HIGH]):
        if position + reach < last:
            add_row(gradients, address(means, first_gradient + position + reach), 1.0, width)

        is_centre = (first <= position) & (position < last)
        own_gradient = address(means, first_gradient + position if is_centre else ZEROS)
        word = _word_at(inputs, plan, position)
        for d in range(0, width, LANES):
            add_to(word, d, load(gradients, d) - load(own_gradient, d))

        if position - reach >= first:
            add_row(gradients, address(means, first_gradient + position - reach), -1.0, width)


@inline
def _word_at(inputs: InputRows, plan: WindowPlan, position: int) -> Address:
    return address(inputs.matrix, inputs.row_at(plan, position))
