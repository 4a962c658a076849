import os
from pathlib import Path

import pytest

from front_ends import Package, Program


@pytest.fixture
def program(tmp_path):
    path = os.environ.get("POISSON_SOLVE_PROGRAM") or pytest.skip("set POISSON_SOLVE_PROGRAM")
    return Program(Path(path).resolve(), tmp_path)


@pytest.fixture(params=["package", "program"])
def front(request):
    """Each front end in turn."""
    return Package() if request.param == "package" else request.getfixturevalue("program")
