// The arguments of the kernels in trsm.h, and the strip of WIDTH right-hand sides that a group has.

#include "common/divisor.h"
#include "common/layout.h"

typedef struct {
    int64 order, columns;
    int64 unit_diagonal;
    int64 a_along_rows, out_along_rows;
} TrsmSizes;

#define TRSM_PARAMETERS                              \
    Batch batch, TrsmSizes system,                   \
    GLOBAL output *out, Layout out_layout,           \
    GLOBAL const value *alphas, Scalar alpha_scalar, \
    GLOBAL const input *a, Layout a_layout,          \
    GLOBAL const input *b, Layout b_layout,          \
    GLOBAL const value *pending, Layout pending_layout

#define TRSM_ARGUMENTS                                                              \
    batch, system, out, out_layout, alphas, alpha_scalar, a, a_layout, b, b_layout, \
    pending, pending_layout

// Its pointers are to its own corners.
typedef struct {
    int order, columns;
    bool unit_diagonal, a_along_rows, out_along_rows, has_b, has_pending;
    value alpha;
    GLOBAL output *out;
    GLOBAL const input *a, *b;
    GLOBAL const value *pending;
    Layout out_layout, a_layout, b_layout, pending_layout;
} Strip;

DEVICE int64 strips_in(const TrsmSizes system) { return (system.columns + WIDTH - 1) / WIDTH; }

DEVICE Strip strip_of(TRSM_PARAMETERS, int64 number) {
    int64 item = number;
    const int64 column = take_digit(&item, strips_in(system)) * WIDTH;
    Strip strip;
    strip.order = system.order, strip.columns = smaller(WIDTH, system.columns - column);
    strip.unit_diagonal = system.unit_diagonal;
    strip.a_along_rows = system.a_along_rows, strip.out_along_rows = system.out_along_rows;
    strip.alpha = read_scalar(alphas, alpha_scalar, batch, item);
    strip.has_b = b != 0, strip.has_pending = pending != 0;
    strip.out = out + locate(out_layout, batch, item) + offset_in(out_layout, 0, column);
    strip.a = a + locate(a_layout, batch, item);
    strip.b = b + locate(b_layout, batch, item) + offset_in(b_layout, 0, column);
    strip.pending =
        pending + locate(pending_layout, batch, item) + offset_in(pending_layout, 0, column);
    strip.out_layout = out_layout, strip.a_layout = a_layout;
    strip.b_layout = b_layout, strip.pending_layout = pending_layout;
    return strip;
}
