// The determinant of A, from the factors and pivots of P A = L U. A group takes each matrix.

#include "lu/determinant.h"

typedef Product Partial;
#define merge times
#include "common/team.h"

KERNEL void determinant(LAUNCH_PARAMETERS, Batch batch, int64 order,
                        GLOBAL const value *lu, Layout lu_layout,
                        GLOBAL const int *pivots, Layout pivots_layout, DETERMINANT_PARAMETERS) {
    SHARED Partial room[GROUP_SIZE];
    const int64 item = enter_group(first_group);
    lu += locate(lu_layout, batch, item), pivots += locate(pivots_layout, batch, item);
    Product product = product_of(one());
    for (int k = thread_index(); k < order; k += GROUP_SIZE) {
        const value pivot = lu[offset_in(lu_layout, k, k)];
        const bool was_swapped = pivots[k * pivots_layout.strides[0]] != k;
        product = times(product, product_of(was_swapped ? negate(pivot) : pivot));
    }
    product = merge_team(product, room, 1, GROUP_SIZE);
    if (thread_index() == 0)
        store_determinant(product, batch, item, determinants, determinants_layout, logarithms,
                          logarithms_layout);
}
