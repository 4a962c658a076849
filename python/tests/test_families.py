"""Weak links, the rounding floor, rounded matrices and scaled rows, through both front ends."""

import numpy as np
import pytest

import families
import poisson_solve as ps


def cases(family):
    systems = {name: system for name, *system in family(np.random.default_rng(1))}
    return pytest.mark.parametrize(("A", "b", "answer"), systems.values(), ids=systems)


weak_links = cases(families.weak_links)


@weak_links
def test_a_region_that_hangs_on_by_weak_links_gets_its_value(front, A, b, answer):
    x, report = front.solve(A, b)
    error = np.abs(x - answer).max() / np.ptp(answer)
    assert error <= 1e-5
    assert error <= 10 * max(report["error_estimate"], 1e-8)


@weak_links
def test_so_it_does_in_place_of_scipys_cg(A, b, answer):
    x, info = ps.cg(A, b, rtol=1e-8)
    assert info == 0
    assert np.abs(x - answer).max() <= 1e-5 * np.ptp(answer)


@cases(families.at_the_floor)
def test_a_good_answer_at_the_rounding_floor_is_kept(front, A, b, answer):
    x, _ = front.solve(A, b)
    assert np.abs(x - answer).max() <= 1e-4 * np.abs(answer).max()


@cases(families.rounded)
def test_a_rounded_singular_matrix_is_solved_as_the_singular_one(front, A, b, answer):
    if answer is None:
        with pytest.raises(ps.NoSolutionError, match=front.balance):
            front.solve(A, b)
    else:
        x, _ = front.solve(A, b)
        assert np.abs(x - answer).max() <= 1e-4 * np.ptp(answer)


@cases(families.scaled)
def test_rows_at_different_scales_are_a_grid_for_cg(front, A, b, answer):
    x, report = front.solve(A, b)
    assert report["method"] == "cg"
    assert np.linalg.norm(b - A @ x) <= 1e-8 * np.linalg.norm(b)
    assert np.abs(x - answer).max() <= 1e-5 * np.ptp(answer)
    assert ps.Solver(A).summary.grid


def test_an_f32_right_hand_side_is_balanced_to_its_own_rounding(front):
    rng = np.random.default_rng(1)
    A, b = families.sealed(np.ones((40, 40))), rng.standard_normal(1600)
    b -= b.mean()
    answer = families.zero_mean(A, b)
    x, _ = front.solve(A, b.astype(np.float32), rtol=1e-12)
    assert np.abs(x - answer).max() <= 1e-5 * np.ptp(answer)
