"""Turn the aligning heads' attention at each step of a hypothesis into `Hypothesis.attention`."""

from typing import Literal

import numpy as np
from numpy.typing import NDArray

Step = Literal["input", "output"]
"""The step at which a head attends to a token's source: when the decoder reads the token, or when it writes it."""


def rows_by_token(by_step: NDArray[np.uint8], step: Step) -> bytes:
    """Give each token its row of `by_step` (steps, source). Step n reads token n - 1, and writes token n."""
    if step == "output":
        return by_step.tobytes()
    return by_step[1:].tobytes() + bytes(by_step.shape[1])  # no step reads the last token
