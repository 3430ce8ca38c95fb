"""An admin's first mistakes, put right in the browser."""

import pytest

pytestmark = pytest.mark.once
