// How operands and scalars lie in memory. _core/arguments.py fills these structs.
//
// An operand arrives as a pointer and a Layout, a scalar as a pointer and a Scalar. A batch has
// BATCH_AXES axes, of which the last varies fastest. Everything counts elements.
//
// In a kernel that HAS_TABLES, an operand's first axis may follow a table. On CUDA its pointer then
// leads to a table of addresses. On OpenCL a buffer of `tables` has byte offsets from the pointer.

#include "common/types.h"

typedef struct {
    int64 count;
    int64 sizes[BATCH_AXES];
#if HAS_TABLES
    uint64 tables;  // enter_group() fills this in.
#endif
} Batch;

typedef struct {
#if HAS_TABLES
    int64 slot_address, table_offset;
    int64 element_bits;  // Each element has 2^this bytes. It is -1 without a table.
#endif
    int64 offset;
    int64 strides[2];  // Between rows and between columns. A vector has only the first.
    int64 conjugated;
    int64 batch_strides[BATCH_AXES];
} Layout;

typedef struct {
    Layout layout;
    real re, im;  // The value, where the pointer is null.
} Scalar;

// Takes the digit of base `size` off the low end of an index.
DEVICE int64 take_digit(int64 *index, int64 size) {
    const int64 whole = *index;
    *index = whole < size ? 0 : (uint64)whole / (uint64)size;  // Most calls need no division.
    return whole - *index * size;
}

// Where a batch item starts.
DEVICE int64 locate(const Layout layout, const Batch batch, int64 item) {
    int64 offset = layout.offset;
#pragma unroll
    for (int axis = BATCH_AXES - 1; axis > 0; axis--)
        offset += take_digit(&item, batch.sizes[axis]) * layout.batch_strides[axis];
#if HAS_TABLES
    if (layout.element_bits >= 0) {
        const uint64 table = batch.tables + layout.slot_address + layout.table_offset;
        item = smaller(item, batch.sizes[0] - 1);  // Threads past the end of the batch may ask too.
        const int64 bytes = ((GLOBAL const int64 *)table)[item] - layout.slot_address;
        return offset + (bytes >> layout.element_bits);
    }
#endif
    return offset + item * layout.batch_strides[0];
}

// Where the item `steps` after one that is at `start` starts.
DEVICE int64 locate_later(const Layout layout, const Batch batch, int64 item, int64 start,
                          const int steps) {
    if (BATCH_AXES == 1 && !HAS_TABLES) return start + steps * layout.batch_strides[0];
    return locate(layout, batch, item + steps);
}

// From there, where element (i, j) lies.
DEVICE int64 offset_in(const Layout layout, int64 i, int64 j) {
    return i * layout.strides[0] + j * layout.strides[1];
}

// The value that a stored element stands for.
DEVICE value interpret(const Layout layout, input stored) {
    return conjugate_if(layout.conjugated, from_input(stored));
}

// The same in the stored type, without rounding, so that copies keep every bit.
DEVICE input resolve_element(const Layout layout, input stored) {
#if IS_COMPLEX
    return interpret(layout, stored);
#else
    return stored;
#endif
}

DEVICE value read_scalar(GLOBAL const value *memory, const Scalar scalar, const Batch batch,
                         int64 item) {
    if (!memory) return make_value(scalar.re, scalar.im);
    return conjugate_if(scalar.layout.conjugated, memory[locate(scalar.layout, batch, item)]);
}

// Whether a scalar is zero for the whole batch, as far as is known without a read.
DEVICE bool is_plain_zero(GLOBAL const value *memory, const Scalar scalar) {
    return !memory && scalar.re == 0 && scalar.im == 0;
}

// alpha x + beta y. A term whose scalar is zero is left out, whatever its operand holds.
DEVICE value blend(value alpha, value x, value beta, value y) {
    // Adding minus zero changes nothing, not even the sign of a zero.
    const value absent = is_zero(alpha) && is_zero(beta) ? zero() : negate(zero());
    const value first = scale(alpha, x), second = scale(beta, y);
    return add(is_zero(alpha) ? absent : first, is_zero(beta) ? absent : second);
}
