import os

import pytest

# To keep `.ci/run` within its time.
slow = pytest.mark.skipif(not os.environ.get("SLOW"), reason="It takes half a minute. Set SLOW=1.")
