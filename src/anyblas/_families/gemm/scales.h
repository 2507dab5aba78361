// The scales of 8-bit factors: one for each row of the result, and one for each column.

#include "common/layout.h"

#define SCALE_PARAMETERS                                          \
    , GLOBAL const float *row_scales, Layout row_scales_layout, \
    GLOBAL const float *column_scales, Layout column_scales_layout

// One item's. Null stands for 1.
typedef struct {
    GLOBAL const float *first;
    int64 stride;
} Scales;

DEVICE Scales scales_of(GLOBAL const float *given, const Layout layout, const Batch batch,
                        int64 item) {
    const Scales scales = {given ? given + locate(layout, batch, item) : 0, layout.strides[0]};
    return scales;
}

#define SCALES_OF(side, item) scales_of(side##_scales, side##_scales_layout, batch, item)

DEVICE float scale_at(const Scales scales, int64 index) {
    return scales.first ? scales.first[index * scales.stride] : 1;
}
