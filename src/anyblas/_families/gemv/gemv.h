// What the two matrix-vector kernels share. The including file first defines OUTPUTS, the number
// of elements of the result that one thread sums.
//
// A team takes one block of the result and one slice of the sum. Blocks vary fastest.

#include "common/epilogue.h"

typedef struct {
    int64 depth, slice_depth;  // The length of the sum, and of each slice.
    int64 blocks;
    int64 team_bits;  // A team has 2^team_bits threads.
} GemvWork;

typedef struct { value at[OUTPUTS]; } Partial;

DEVICE Partial merge(Partial a, Partial b) {
#pragma unroll
    for (int i = 0; i < OUTPUTS; i++) a.at[i] = add(a.at[i], b.at[i]);
    return a;
}

#include "common/team.h"

DEVICE Partial no_sums() {
    Partial sums;
#pragma unroll
    for (int i = 0; i < OUTPUTS; i++) sums.at[i] = zero();
    return sums;
}

typedef struct {
    int64 item, slice, block;
    int64 begin, end;  // The range of the sum.
    int member;        // The thread's index in its team.
} Task;

DEVICE Task task_of(int64 group, const GemvWork work, const Extent extent) {
    const int64 thread = group * GROUP_SIZE + thread_index();
    Task task;
    task.member = thread & ((1 << work.team_bits) - 1);
    task.item = thread >> work.team_bits;
    task.block = take_digit(&task.item, work.blocks);
    task.slice = take_digit(&task.item, extent.slices);
    task.begin = task.slice * work.slice_depth;
    task.end = smaller(task.begin + work.slice_depth, work.depth);
    return task;
}

DEVICE void write_sums(const Epilogue epilogue, int64 first, int step, int64 length,
                       const Partial sums) {
#pragma unroll
    for (int i = 0; i < OUTPUTS; i++)
        if (first + i * step < length) write_element(epilogue, 0, first + i * step, sums.at[i]);
}
