#ifndef API_API_H_
#define API_API_H_

// The whole of the C++ API. See docs/api.md.

// IWYU pragma: begin_exports
#include "api/array.h"
#include "api/collector.h"
#include "api/function.h"
#include "api/gradient_tape.h"
#include "api/ops.h"
#include "api/random.h"
#include "api/scopes.h"
#include "api/training.h"
#include "api/variable.h"
#include "graph/io/graph_file.h"
// IWYU pragma: end_exports

#endif  // API_API_H_
