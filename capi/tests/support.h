// Assertions, and a random stencil with its own product.
#include <math.h>
#include <poisson_solve.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CHECK(condition) check(condition, #condition, __LINE__)
#define OK(call) CHECK((call) == POISSON_OK)
#define FAILS(call, code, words) CHECK((call) == (code) && strstr(poisson_last_error(), words))
#define REFUSED(call, words) FAILS(call, POISSON_ERROR_INVALID, words)

static inline void check(int holds, const char *text, int line) {
    if (holds) return;
    fprintf(stderr, "line %d: %s\nlast error: %s\n", line, text, poisson_last_error());
    exit(1);
}

// From 0 to 1, and the same for the same key.
static inline double noise(uint64_t key) {
    for (int round = 0; round < 3; round++) key = (key ^ key >> 29) * 0x9e3779b97f4a7c15u + 1;
    return (double)(key >> 11) / 9007199254740992.0;
}

static inline double distance(const double *a, const double *b, int count) {
    double most = 0;
    for (int at = 0; at < count; at++) {
        double gap = isnan(a[at]) && isnan(b[at]) ? 0 : fabs(a[at] - b[at]);
        most = gap > most || isnan(gap) ? gap : most;
    }
    return most;
}

enum { MOST = 30000 };

// `entry` is the diagonal, and then west, east, south, north, bottom and top.
typedef struct {
    int32_t dimensions, cells[3], periodic[3], rows;
    double entry[7][MOST];
} stencil;

// The cell in a direction from 1 to 6, or -1.
static inline int neighbour(const stencil *s, int cell, int direction) {
    int axis = (direction - 1) / 2, stride = 1;
    if (axis >= s->dimensions) return -1;
    for (int before = 0; before < axis; before++) stride *= s->cells[before];
    int size = s->cells[axis], from = cell / stride % size, to = from + (direction % 2 ? -1 : 1);
    if (!s->periodic[axis] && (to < 0 || to == size)) return -1;
    return cell + ((to + size) % size - from) * stride;
}

// A diffusion matrix times `scale`, with NaN in the entries that must not be read. If `has_fixed`,
// some rows are those of the identity and some have a penalty, and their columns are kept.
static inline void fill(stencil *s, double scale, int has_fixed) {
    s->rows = s->cells[0] * s->cells[1] * (s->dimensions == 3 ? s->cells[2] : 1);
    for (int cell = 0; cell < s->rows; cell++) {
        int is_identity = has_fixed && cell % 37 == 5;
        s->entry[0][cell] = scale * (has_fixed && cell % 41 == 7 ? 1e30 : 0.01);
        for (int direction = 1; direction < 7; direction++) {
            int next = neighbour(s, cell, direction), lower = direction % 2 ? next : cell;
            double link = scale * (1 + 3 * noise(3 * lower + (direction - 1) / 2));
            s->entry[direction][cell] = next < 0 ? NAN : is_identity ? 0 : -link;
            s->entry[0][cell] += next < 0 ? 0 : link;
        }
        if (is_identity) s->entry[0][cell] = 1;
    }
}

// Makes up a solution `x`, and writes `b = A x`.
static inline void make_system(const stencil *s, int seed, double *x, double *b) {
    for (int cell = 0; cell < s->rows; cell++) x[cell] = noise(seed * MOST + cell);
    for (int cell = 0; cell < s->rows; cell++) {
        b[cell] = s->entry[0][cell] * x[cell];
        for (int direction = 1; direction < 7; direction++) {
            int next = neighbour(s, cell, direction);
            if (next >= 0) b[cell] += s->entry[direction][cell] * x[next];
        }
    }
}

// The seven arrays from cell `first` on, as arguments.
#define ARRAYS(s, first, has_lower)                                                            \
    (s).entry[0] + (first), has_lower ? (s).entry[1] + (first) : NULL, (s).entry[2] + (first), \
        has_lower ? (s).entry[3] + (first) : NULL, (s).entry[4] + (first),                     \
        has_lower ? (s).entry[5] + (first) : NULL, (s).entry[6] + (first)
