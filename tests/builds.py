"""The builds of the native core that this processor can run, as parameters of a test."""

import pytest

from chaintag.kernels import machine

BUILDS = [pytest.param(name, marks=pytest.mark.native) for name in machine.SUPPORTED]
