// -u'' = 2 between two points held at 0, as a matrix in compressed rows. Then u = x (1 - x).
#include <poisson_solve.h>
#include <stdio.h>

enum { ROWS = 99 };

int main(void) {
    int32_t offsets[ROWS + 1] = {0}, columns[3 * ROWS], count = 0;
    double values[3 * ROWS], b[ROWS], x[ROWS] = {0}, h = 1.0 / (ROWS + 1);
    for (int32_t row = 0; row < ROWS; row++) {
        for (int32_t column = row - 1; column <= row + 1; column++) {
            if (column < 0 || column == ROWS) continue;
            columns[count] = column;
            values[count++] = column == row ? 2 : -1;
        }
        offsets[row + 1] = count;
        b[row] = 2 * h * h;
    }

    poisson_solver *solver;
    poisson_report report;
    int failed = poisson_solver_new(&solver, ROWS, offsets, columns, values, 0, NULL) ||
                 poisson_solver_solve(solver, b, x, &report);
    if (failed)
        fprintf(stderr, "%s\n", poisson_last_error());
    else
        printf("%s, u(0.5) = %.6f\n", poisson_status_name(report.status), x[ROWS / 2]);
    poisson_solver_free(solver);
    return failed;
}
