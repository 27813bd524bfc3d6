"""The `dragoman` command with no second tries, for timing models with random weights.

Such a model runs to its length cap in every sentence. The checks rightly call that a failure, and the server would
then decode it again with beams of 4 and 8, which no trained model needs. The checks themselves still run.
"""

import sys
from unittest.mock import patch

from dragoman.cli import main
from dragoman.translation import decoding, retries

COMMAND = (sys.executable, "-m", "benchmarks.one_try")

if __name__ == "__main__":
    with patch.object(retries, "_decode_until_sound", decoding.decode_until_labels_survive):
        main()
