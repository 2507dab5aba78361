// A run is RUN neighbouring results in a row, which a thread writes at once. The including file
// defines RUN.

#include "common/epilogue.h"

typedef struct ALIGNED(RUN * sizeof(value) < 16 ? RUN * sizeof(value) : 16) { value at[RUN]; } Run;
typedef struct ALIGNED(RUN * sizeof(output)) { output at[RUN]; } OutputRun;

// The run must lie within the result, whose rows are contiguous and aligned to runs.
DEVICE void write_whole_run(const Epilogue epilogue, int64 row, int64 column, const Run sums) {
    union { OutputRun run; uint4 bits; } both;
    if (is_zero(epilogue.beta)) {
#pragma unroll
        for (int i = 0; i < RUN; i++)
            both.run.at[i] = to_output(apply_epilogue(epilogue, sums.at[i], zero_output(), false));
    } else {
        both.run = *(GLOBAL const OutputRun *)(epilogue.c + row * epilogue.c_strides[0] + column);
#pragma unroll
        for (int i = 0; i < RUN; i++)
            both.run.at[i] = to_output(apply_epilogue(epilogue, sums.at[i], both.run.at[i], true));
    }
    GLOBAL output *first = epilogue.out + row * epilogue.out_strides[0] + column;
    if (sizeof(OutputRun) == 16) store_16_bytes((GLOBAL uint4 *)first, both.bits);
    else *(GLOBAL OutputRun *)first = both.run;
}
