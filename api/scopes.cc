#include "api/scopes.h"

#include <algorithm>
#include <string>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "api/internal/context.h"
#include "optimizer/optimizer.h"

namespace graphopt::api {
namespace {

std::string FullDeviceName(const Name& device) {
  Check(CheckDevice(device.text, Placement::kSoft), device.location);
  if (device.text.empty() || device.text.starts_with('/')) return std::string(device.text);
  const bool is_short = std::ranges::count(device.text, ':') <= 1 &&
                        !device.text.starts_with("device:") && !device.text.starts_with("job:");
  return is_short ? absl::StrCat("/device:", absl::AsciiStrToUpper(device.text))
                  : absl::StrCat("/", device.text);
}

}  // namespace

NameScope::NameScope(const Name& name) : outer_size_(Context::Current().name_scope.size()) {
  CheckName(name);
  if (!name.text.empty()) absl::StrAppend(&Context::Current().name_scope, name.text, "/");
}

NameScope::~NameScope() { Context::Current().name_scope.resize(outer_size_); }

DeviceScope::DeviceScope(const Name& device)
    : outer_(std::exchange(Context::Current().marks.device, FullDeviceName(device))) {}

DeviceScope::~DeviceScope() { Context::Current().marks.device = std::move(outer_); }

JitScope::JitScope(Jit jit) : outer_(std::exchange(Context::Current().jit, jit)) {}

JitScope::~JitScope() { Context::Current().jit = outer_; }

}  // namespace graphopt::api
