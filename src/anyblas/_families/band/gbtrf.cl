// P A = L U for a band matrix, or if it IS_CHOLESKY A = L L^H from the lower bands, as in LAPACK.
//
// A team slides a window down each matrix: the rows that the step's column reaches, and one that is
// on its way in. Rows and columns take the window's places in turn. It lies in local memory, unless
// it is larger than ROOM, and then in `windows`. A member takes every TEAM-th column.

#include "common/divisor.h"
#include "common/matrix.h"

#define TEAMS (GROUP_SIZE / TEAM)

#if ROOM
#define WINDOW LOCAL
#define fetch copy_unit_to_local
#else
#define WINDOW GLOBAL
#define fetch(to, from) (*(to) = *(from))
#endif

// `width` counts the columns that a pivot's row reaches, and `pitch` is no less.
typedef struct { int64 order, below, above, width, pitch; } Band;

DEVICE void synchronize_team() {
#ifdef __CUDACC__
    if (TEAM <= 32) return __syncwarp();
#endif
    synchronize_group_globally();
}

DEVICE int wrapped(int place, int size) { return place < size ? place : place - size; }

// Starts to bring in row i, from column `first`, whose place is `front`.
DEVICE void enter(WINDOW value *row, int64 i, int64 first, int front, GLOBAL const value *a,
                  const Matrix matrix, const Band band, int member) {
    for (int e = member; e < band.width; e += TEAM) {
        const int64 j = first + e;
        WINDOW value *place = row + wrapped(front + e, band.width);
        if (i < band.order && j < band.order && j - i <= band.above)
            fetch(place, a + offset_in(matrix.layout, i, j));
        else *place = zero();
    }
}

KERNEL void gbtrf(LAUNCH_PARAMETERS, Batch batch, Band band,
                  GLOBAL value *out, Matrix out_matrix, GLOBAL const value *a, Matrix a_matrix,
                  GLOBAL int *pivots, Layout pivots_layout,
                  GLOBAL value *windows, Layout windows_layout) {
    const int team = (uint)thread_index() / TEAM;
    const int below = band.below, width = band.width, height = below + 2, pitch = band.pitch;
    int64 item = enter_group(first_group) * TEAMS + team;
    // A team past the end has nothing to do, but keeps the others company at their barriers.
    const bool works = item < batch.count;
    const int member = works ? (uint)thread_index() % TEAM : width + height;
    item = smaller(item, batch.count - 1);
#if ROOM
    SHARED value rooms[TEAMS][ROOM];
    LOCAL value *window = rooms[team];
#else
    GLOBAL value *window = windows + locate(windows_layout, batch, item);
#endif
    WINDOW value *pivot_row = window + height * pitch, *shares = pivot_row + width;
    const Layout out_layout = out_matrix.layout;
    a += locate(a_matrix.layout, batch, item), out += locate(out_layout, batch, item);
    pivots += locate(pivots_layout, batch, item);
    // The factors of a conjugate are the conjugates of the factors.
    const bool conjugates = a_matrix.layout.conjugated;
    for (int i = 0; i <= below; i++) enter(window + i * pitch, i, 0, 0, a, a_matrix, band, member);

    int top = 0, front = 0;
    for (int64 k = 0; k < band.order; k++) {
        await_local_copies();
        synchronize_team();
        const int last = smaller(below, band.order - 1 - k), next_front = wrapped(front + 1, width);
        enter(window + wrapped(top + below + 1, height) * pitch, k + below + 1, k + 1, next_front,
              a, a_matrix, band, member);
        WINDOW const value *column = window + front;
        int best = 0;
        value pivot = works ? column[top * pitch] : one();
        for (int i = 1; !IS_CHOLESKY && works && i <= last; i++) {
            const value x = column[wrapped(top + i, height) * pitch];
            if (magnitude(x) > magnitude(pivot)) best = i, pivot = x;
        }
        if (IS_CHOLESKY) pivot = make_value(sqrt(real_part(pivot)), 0);
        const Divisor divisor = divisor_of(is_zero(pivot) && !IS_CHOLESKY ? one() : pivot);
        if (!IS_CHOLESKY && member == 0) pivots[k * pivots_layout.strides[0]] = k + best;
        for (int i = member; i <= below; i += TEAM) {
            const value share =
                divide(column[wrapped(top + (i == best ? 0 : i), height) * pitch], divisor);
            shares[i] = negate(share);
            if (IS_CHOLESKY) pivot_row[i] = conjugate_if(true, share);
            if (i <= last && (i || IS_CHOLESKY))
                out[offset_in(out_layout, k + i, k)] = conjugate_if(conjugates, i ? share : pivot);
        }
        for (int e = member; !IS_CHOLESKY && e < width; e += TEAM) {
            pivot_row[e] = window[wrapped(top + best, height) * pitch + wrapped(front + e, width)];
            if (k + e < band.order)
                out[offset_in(out_layout, k, k + e)] = conjugate_if(conjugates, pivot_row[e]);
        }
        synchronize_team();

        for (int e = member + 1; e < width; e += TEAM) {
            WINDOW value *own = window + wrapped(front + e, width);
            const value x = pivot_row[e];
            if (best) own[wrapped(top + best, height) * pitch] = own[top * pitch];
#pragma unroll 4
            for (int i = 1; i <= last; i++) {
                const int at = wrapped(top + i, height) * pitch;
                own[at] = multiply_add(shares[i], x, own[at]);
            }
        }
        // The step's column gives its place to one that these rows do not reach.
        for (int i = member + 1; i <= below; i += TEAM)
            window[wrapped(top + i, height) * pitch + front] = zero();
        top = wrapped(top + 1, height), front = next_front;
    }
    await_local_copies();
}
