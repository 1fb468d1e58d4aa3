#include "kernels/tiles/tiles.h"

#include "kernels/instruction_set.h"

namespace graphopt {

const TileKernels& HostTiles() {
  static const TileKernels kByInstructionSet[] = {BaselineTiles(), Avx2Tiles(), Avx512Tiles()};
  return kByInstructionSet[static_cast<int>(HostInstructionSet())];
}

}  // namespace graphopt
