#ifndef GRAPH_OPS_IMAGES_H_
#define GRAPH_OPS_IMAGES_H_

#include "graph/ops/window.h"

namespace graphopt {

// How the patches of an ExtractImagePatches lie on images of these sizes.
absl::StatusOr<Window> PatchWindow(const AttrMap& attrs, const Dims& images);

}  // namespace graphopt

#endif  // GRAPH_OPS_IMAGES_H_
