// team.h, for a plain sum of values.

#include "common/types.h"

typedef value Partial;
DEVICE Partial merge(Partial a, Partial b) { return add(a, b); }

#include "common/team.h"
