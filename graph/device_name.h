#ifndef GRAPH_DEVICE_NAME_H_
#define GRAPH_DEVICE_NAME_H_

#include <cstdint>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"

namespace graphopt {

// A device is the number of a GPU, or this.
inline constexpr int kCpu = -1;

// Such as "/job:localhost/replica:0/task:0/device:GPU:1".
std::string DeviceName(int device);

// What a node's device string asks for. It may leave out any part, as "/gpu:1" and "" do.
struct DeviceWish {
  enum class Type : uint8_t { kAny, kCpu, kGpu, kOther };

  static absl::StatusOr<DeviceWish> Parse(std::string_view text);

  bool is_open() const { return type == Type::kAny && index < 0; }
  bool Admits(int device) const;

  Type type = Type::kAny;
  int64_t index = -1;       // Or any.
  bool other_task = false;  // Its job, replica or task is not this process's.
};

// The device that a full name stands for.
int DeviceNamed(std::string_view name);

}  // namespace graphopt

#endif  // GRAPH_DEVICE_NAME_H_
