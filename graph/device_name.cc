#include "graph/device_name.h"

#include <algorithm>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"

namespace graphopt {
namespace {

bool ParseIndex(std::string_view text, int64_t& index) {
  uint32_t number = 0;
  if (!absl::SimpleAtoi(text, &number)) return text == "*";
  index = number;
  return true;
}

DeviceWish::Type TypeNamed(std::string_view type) {
  if (absl::EqualsIgnoreCase(type, "cpu")) return DeviceWish::Type::kCpu;
  if (absl::EqualsIgnoreCase(type, "gpu")) return DeviceWish::Type::kGpu;
  return type == "*" ? DeviceWish::Type::kAny : DeviceWish::Type::kOther;
}

bool ParsePart(std::string_view part, DeviceWish& wish) {
  if (absl::ConsumePrefix(&part, "job:")) {
    wish.other_task |= part != "localhost" && part != "*";
    return true;
  }
  if (absl::ConsumePrefix(&part, "replica:") || absl::ConsumePrefix(&part, "task:")) {
    int64_t index = 0;
    const bool is_index = ParseIndex(part, index);
    wish.other_task |= index != 0;
    return is_index;
  }
  const bool spelt_out = absl::ConsumePrefix(&part, "device:");
  const size_t colon = part.find(':');
  const std::string_view type = part.substr(0, colon);
  wish.type = TypeNamed(type);
  const bool is_known = wish.type == DeviceWish::Type::kCpu || wish.type == DeviceWish::Type::kGpu;
  return !type.empty() && (spelt_out || is_known) &&
         (colon == std::string_view::npos || ParseIndex(part.substr(colon + 1), wish.index));
}

}  // namespace

std::string DeviceName(int device) {
  return absl::StrCat("/job:localhost/replica:0/task:0/device:", device == kCpu ? "CPU:" : "GPU:",
                      std::max(device, 0));
}

absl::StatusOr<DeviceWish> DeviceWish::Parse(std::string_view text) {
  DeviceWish wish;
  for (const std::string_view part : absl::StrSplit(text, '/', absl::SkipEmpty())) {
    if (!ParsePart(part, wish))
      return absl::InvalidArgumentError(absl::StrCat("\"", text, "\" is not the name of a device"));
  }
  return wish;
}

bool DeviceWish::Admits(int device) const {
  return !other_task &&
         (type == Type::kAny || type == (device == kCpu ? Type::kCpu : Type::kGpu)) &&
         (index < 0 || index == std::max(device, 0));
}

int DeviceNamed(std::string_view name) {
  const DeviceWish wish = DeviceWish::Parse(name).value_or(DeviceWish());
  return wish.type == DeviceWish::Type::kGpu ? static_cast<int>(wish.index) : kCpu;
}

}  // namespace graphopt
