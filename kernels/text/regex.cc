// Ops that match or replace regular expressions, in RE2's syntax.

#include <memory>

#include "kernels/text/kernels.h"
#include "kernels/text/strings.h"
#include "re2/re2.h"

namespace graphopt {
namespace {

// The static ops have as attrs what the others have as inputs.
absl::StatusOr<std::string_view> Argument(const AttrMap& attrs, const TensorCall& call, int input,
                                          std::string_view name) {
  if (input >= std::ssize(call.inputs)) return attrs.String(name);
  return StringScalar(call.input(input), name);
}

absl::Status FullMatch(const RE2& regex, const AttrMap& /*attrs*/, const TensorCall& call) {
  ASSIGN_OR_RETURN(call.outputs[0], Tensor::Allocate(DType::kBool, call.input(0).dims()));
  bool* matches = call.outputs[0].data<bool>();
  for (const std::string& text : StringsOf(call.input(0))) *matches++ = RE2::FullMatch(text, regex);
  return absl::OkStatus();
}

absl::Status Replace(const RE2& regex, const AttrMap& attrs, const TensorCall& call) {
  ASSIGN_OR_RETURN(const std::string_view rewrite, Argument(attrs, call, 2, "rewrite"));
  const bool global = attrs.Bool("replace_global");
  return MapStrings(call, [&](const std::string& text, std::string& result) {
    // At worst there is a match at each position, or the rewrite is all references to long groups.
    RETURN_IF_ERROR(CheckTextSize((text.size() + 1.0) * (rewrite.size() + 1)));
    result = text;
    if (global) {
      RE2::GlobalReplace(&result, regex, rewrite);
    } else {
      RE2::Replace(&result, regex, rewrite);
    }
    return absl::OkStatus();
  });
}

// Compiles the pattern again only when it changes.
template <absl::Status (*run)(const RE2&, const AttrMap&, const TensorCall&)>
absl::StatusOr<TensorKernel> WithRegex(const TensorKernelSetup& setup) {
  return [&attrs = setup.attrs,
          regex = std::shared_ptr<const RE2>()](const TensorCall& call) mutable -> absl::Status {
    ASSIGN_OR_RETURN(const std::string_view pattern, Argument(attrs, call, 1, "pattern"));
    if (regex == nullptr || regex->pattern() != pattern) {
      regex = std::make_shared<const RE2>(pattern, RE2::Quiet);
    }
    if (!regex->ok()) return Invalid("the pattern is no regular expression: ", regex->error());
    return run(*regex, attrs, call);
  };
}

}  // namespace

void AddRegexKernels(TensorKernelRegistry& registry) {
  registry.insert({
      {"RegexFullMatch", WithRegex<FullMatch>},
      {"StaticRegexFullMatch", WithRegex<FullMatch>},
      {"RegexReplace", WithRegex<Replace>},
      {"StaticRegexReplace", WithRegex<Replace>},
  });
}

}  // namespace graphopt
