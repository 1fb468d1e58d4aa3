#ifndef API_SCOPES_H_
#define API_SCOPES_H_

// Each scope holds for its thread, while it lives. The trace of a function starts outside all
// scopes.

#include <string>

#include "api/array.h"
#include "executor/session.h"

namespace graphopt::api {

// Puts "name/" before the names of new nodes and variables.
class NameScope {
 public:
  explicit NameScope(const Name& name);
  NameScope(const NameScope&) = delete;
  NameScope& operator=(const NameScope&) = delete;
  ~NameScope();

 private:
  size_t outer_size_;
};

// Asks for a device, such as "CPU:0" or "/device:GPU:1", for new nodes and for those of a call that
// name none. The CPU stands in for one that does not exist.
class DeviceScope {
 public:
  explicit DeviceScope(const Name& device);
  DeviceScope(const DeviceScope&) = delete;
  DeviceScope& operator=(const DeviceScope&) = delete;
  ~DeviceScope();

 private:
  std::string outer_;
};

// How the calls that run under it are clustered and compiled. Without one, that is Jit::kAuto.
class JitScope {
 public:
  explicit JitScope(Jit jit);
  JitScope(const JitScope&) = delete;
  JitScope& operator=(const JitScope&) = delete;
  ~JitScope();

 private:
  Jit outer_;
};

}  // namespace graphopt::api

#endif  // API_SCOPES_H_
