// out = alpha diag(row scales) sums diag(column scales) + beta c. A thread takes each element.

#include "common/epilogue.h"
#include "gemm/scales.h"

#if SUMS_ARE_INTEGERS
typedef int sum_type;
#else
typedef float sum_type;
#endif

KERNEL void rescale(LAUNCH_PARAMETERS, EPILOGUE_PARAMETERS,
                    GLOBAL const sum_type *sums, Layout sums_layout SCALE_PARAMETERS) {
    int64 item = enter_group(first_group) * GROUP_SIZE + thread_index();
    const int64 column = take_digit(&item, extent.columns), row = take_digit(&item, extent.rows);
    if (item >= batch.count) return;
    float sum = sums[locate(sums_layout, batch, item) + offset_in(sums_layout, row, column)];
    sum = sum * scale_at(SCALES_OF(row, item), row) * scale_at(SCALES_OF(column, item), column);
    write_element(open_epilogue(EPILOGUE_ARGUMENTS, item, 0), row, column, sum);
}
