// out = x + added, from any type of scalar to the output's. One thread takes each element.
//
// Arrays of scalars are short, so the source's type is a run-time value and costs no compilation.

#include "common/layout.h"

DEVICE value read_any(GLOBAL const uchar *memory, int64 i, int type) {
    switch (type) {
    case FLOAT16: return make_value(float_from_half(((GLOBAL const ushort *)memory)[i]), 0);
    case BFLOAT16: return make_value(float_from_bfloat(((GLOBAL const ushort *)memory)[i]), 0);
    case FLOAT8_E4M3FN: return make_value(float_from_e4m3(memory[i]), 0);
    case FLOAT8_E5M2: return make_value(float_from_e5m2(memory[i]), 0);
    case FLOAT32: return make_value(((GLOBAL const float *)memory)[i], 0);
    case COMPLEX64:
        return make_value(((GLOBAL const float *)memory)[2 * i],
                          ((GLOBAL const float *)memory)[2 * i + 1]);
#if HAS_FLOAT64
    case FLOAT64: return make_value(((GLOBAL const double *)memory)[i], 0);
    case COMPLEX128:
        return make_value(((GLOBAL const double *)memory)[2 * i],
                          ((GLOBAL const double *)memory)[2 * i + 1]);
#endif
    case INT8: return make_value(((GLOBAL const signed char *)memory)[i], 0);
    case INT16: return make_value(((GLOBAL const short *)memory)[i], 0);
    case INT32: return make_value(((GLOBAL const int *)memory)[i], 0);
    case INT64: return make_value(((GLOBAL const int64 *)memory)[i], 0);
    case UINT16: return make_value(((GLOBAL const ushort *)memory)[i], 0);
    case UINT32: return make_value(((GLOBAL const uint *)memory)[i], 0);
    case UINT64: return make_value(((GLOBAL const uint64 *)memory)[i], 0);
    case UINT8:
    case BOOL: return make_value(memory[i], 0);
    default: return not_a_number();
    }
}

KERNEL void convert(LAUNCH_PARAMETERS, Batch batch,
                    GLOBAL output *out, Layout out_layout,
                    GLOBAL const uchar *x, Layout x_layout,
                    int64 x_type, int64 added) {
    const int64 item = enter_group(first_group) * GROUP_SIZE + thread_index();
    if (item >= batch.count) return;
    value converted = read_any(x, locate(x_layout, batch, item), x_type);
    if (added) converted = add(converted, make_value(added, 0));
    out[locate(out_layout, batch, item)] = to_output(conjugate_if(x_layout.conjugated, converted));
}
