"""A masked `k` is a solid, and no other mask is dropped in silence."""

import numpy as np
import pytest

import poisson_solve as ps
from systems import system

# The upper quarter is masked, over values that would be refused or would conduct.
MASK = np.broadcast_to(np.arange(8)[:, None] >= 6, (8, 8))
ONES = np.ma.array(np.ones((8, 8)), mask=MASK)
FORMS = {
    "floats": ONES,
    "nan": np.ma.masked_invalid(np.where(MASK, np.nan, 1)),
    "bytes": np.ma.masked_equal(np.where(MASK, 255, 1).astype(np.uint8), 255),
    "transposed": ONES.T.copy().T,
    "rows": list(ONES),
}


@pytest.mark.parametrize("k", FORMS.values(), ids=FORMS)
def test_a_masked_k_is_a_solid(k):
    solution = ps.poisson(k=k, bc={"left": 1, "y": "neumann"})
    assert np.array_equal(np.isnan(solution.u), MASK)
    assert solution.flows["xmin"] == pytest.approx(0.75)
    assert ps.effective(k).conductivity == pytest.approx({"x": 0.75, "y": 0})
    assert ps.effective(k, phases={(-np.inf, np.inf): 2}).conductivity["x"] == pytest.approx(1.5)


def test_any_other_mask_is_refused_by_name():
    A, b, _ = system()
    side = np.ma.masked_less(b, 0)
    for name, call in [
        ("the source", lambda: ps.poisson(ONES)),
        ("the source", lambda: ps.poisson([list(ONES)])),
        ("the shift", lambda: ps.poisson(shift=ONES)),
        ("kx", lambda: ps.poisson(kx=ONES)),
        ("k", lambda: ps.poisson(k=ONES, ky=2)),
        ("the guess", lambda: ps.poisson(x0=ONES)),
        ("the condition on ymax", lambda: ps.poisson(grid=8, bc={"top": ps.Neumann(ONES)})),
        ("the region of fix1", lambda: ps.poisson(fix=[(ONES, 1)])),
        ("pin1", lambda: ps.poisson(pin=[("x<0.5", ONES)])),
        ("the exact solution", lambda: ps.poisson(1, grid=8).error(ONES)),
        ("the matrix", lambda: ps.solve(np.ma.masked_less(A.toarray(), 0), b)),
        ("the right-hand side", lambda: ps.solve(A, side)),
        ("the right-hand side", lambda: ps.cg(A, side)),
        ("the guess", lambda: ps.Solver(A).solve(b, side)),
    ]:
        with pytest.raises(ValueError, match=f"^{name} has a mask"):
            call()


def test_a_mask_that_hides_nothing_is_taken():
    source = np.ma.masked_invalid(np.ones((8, 8)))
    assert np.array_equal(ps.poisson(source).u, ps.poisson(1, grid=8).u)
