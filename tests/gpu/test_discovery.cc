#include <memory>
#include <vector>

#include "absl/status/statusor.h"
#include "graph/status_macros.h"
#include "kernels/gpu/discovery.h"
#include "tests/gpu/test_device.h"

namespace graphopt::gpu {

absl::StatusOr<std::vector<std::unique_ptr<Device>>> OpenDevices() {
  static Tally tally;
  std::vector<std::unique_ptr<Device>> devices;
  ASSIGN_OR_RETURN(devices.emplace_back(), OpenTestDevice(tally));
  return devices;
}

}  // namespace graphopt::gpu
