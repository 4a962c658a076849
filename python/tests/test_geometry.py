"""Shapes, graded cells, functions as fields, and the reusable grid solver."""

import numpy as np
import pytest

import poisson_solve as ps

BOX = [(-1, 1), (-1, 1)]


def test_a_floating_level_set_between_expressions() -> None:
    tube = ps.LevelSet(lambda x, y: abs(np.hypot(x, y) - 0.55) - 0.05)
    coax = ps.poisson(
        grid=128,
        domain=BOX,
        constants={"a": 0.3},
        fix=[("hypot(x,y) < a", 1), ("hypot(x,y) > 3*a", 0), (tube, ps.Floating())],
        conductances=True,
    )
    assert coax.floating["fix3"] == pytest.approx(np.log(1.5) / np.log(2.5), rel=1e-3)
    assert coax.peak_flux["fix1"] == pytest.approx(1 / 0.3 / np.log(2.5), rel=0.05)
    assert coax.conductances
    assert coax.conductances.matrix[1, 1] == pytest.approx(2 * np.pi / np.log(1.5), rel=1e-3)


def test_functions_broadcasts_and_named_arrays_match_expressions() -> None:
    x = (np.arange(12) + 0.5) / 12
    expected = ps.poisson("2*x", grid=(12, 8), bc="x+y*y").u
    for source in (lambda x, _: 2 * x, 2 * x, "2*w"):
        found = ps.poisson(source, grid=(12, 8), bc=lambda x, y: x + y * y, constants={"w": x})
        assert np.allclose(found.u, expected)


def test_a_point_charge_in_free_space_on_graded_rings() -> None:
    charge = ps.poisson(
        grid=(48, 96),
        domain=[(0, 1), (-1, 1)],
        axisymmetric=True,
        spacing={"x": lambda x: 1 + x, "y": "1 + abs(y)"},
        bc="open",
        point_sources=[((0, 0), 4 * np.pi)],
    )
    assert charge.u.shape == (96, 48)
    assert charge.probe(0.3, 0.4) == pytest.approx(2, rel=3e-3)
    assert np.diff(charge.faces("x"))[-1] > 1.9 * np.diff(charge.faces("x"))[0]


def test_each_step_of_a_grid_solver_is_the_problem_solved_afresh() -> None:
    hole = [("hypot(x-.5,y-.5) < .2", ps.Robin(2, 1))]
    solver, u = ps.GridSolver(grid=24, shift=10, fix=hole), np.zeros((24, 24))
    for step in range(3):
        fresh = ps.poisson(10 * u, shift=10, fix=hole, bc={"left": step})
        u = solver.solve(10 * u, bc={"left": step}).u
        assert np.allclose(u, fresh.u, atol=1e-6, equal_nan=True)


def test_a_reused_solver_takes_values_on_a_wall_that_was_sealed_or_has_no_area() -> None:
    heated = ps.GridSolver(grid=8, bc={"left,y": "neumann"}).solve(bc={"left": 3})
    assert heated.probe(0, 0.5) == pytest.approx(3)
    assert ps.GridSolver(grid=8, axisymmetric=True).solve(bc=2).min == pytest.approx(2)
