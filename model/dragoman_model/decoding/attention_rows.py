"""Turn the aligning heads' attention at each step of a hypothesis into `Hypothesis.attention`."""

import numpy as np
from numpy.typing import NDArray

from dragoman_model.alignment.heads import Step

Bytes = NDArray[np.uint8]


def rows_by_token(by_step: Bytes, step: Step) -> bytes:
    """Give each token its row of `by_step` (steps, source). Step n reads token n - 1, and writes token n."""
    if step == "output":
        return by_step.tobytes()
    return by_step[1:].tobytes() + bytes(by_step.shape[1])  # no step reads the last token
