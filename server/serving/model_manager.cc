#include "server/serving/model_manager.h"

#include <algorithm>
#include <filesystem>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "glog/logging.h"
#include "graph/status_macros.h"
#include "server/metrics.h"
#include "server/serving/version_folders.h"
#include "server/serving/warm_up.h"

namespace graphopt {
namespace {

using State = VersionStatus::State;

// A failure may be for want of memory, or of a file outside the folder.
constexpr int kMostTries = 6;
constexpr absl::Duration kRetryPeriod = absl::Minutes(1);
constexpr size_t kMostEndedStatuses = 100;  // Of one model.

absl::StatusOr<std::shared_ptr<ServedModel>> LoadAndWarm(
    const std::string& folder, const ModelOptions& options,
    const std::function<bool()>& is_cancelled) try {
  ASSIGN_OR_RETURN(std::shared_ptr<ServedModel> model, ServedModel::Load(folder, options));
  if (options.warms_up) RETURN_IF_ERROR(WarmUp(*model, folder, options, is_cancelled));
  return model;
} catch (const std::bad_alloc&) {
  return absl::ResourceExhaustedError("the server is out of memory");
}

absl::Status NotServed(std::string_view model, std::optional<int64_t> number) {
  return absl::NotFoundError(absl::StrCat(
      "Servable not found for request: ",
      number ? absl::StrCat("Specific(", model, ", ", *number) : absl::StrCat("Latest(", model),
      ")"));
}

}  // namespace

absl::StatusOr<std::unique_ptr<ModelManager>> ModelManager::Start(ServingOptions options) {
  if (!options.config_file.empty()) {
    ASSIGN_OR_RETURN(options.models, ReadModelConfigFile(options.config_file));
  }
  std::unique_ptr<ModelManager> manager(new ModelManager(options));
  RETURN_IF_ERROR(manager->Configure(options.models));
  manager->configs_of_file_ = options.models;
  manager->version_poller_ = manager->Every(options.version_poll, &ModelManager::Poll);
  if (!options.config_file.empty()) {
    manager->config_poller_ = manager->Every(options.config_poll, &ModelManager::RereadConfig);
  }
  return manager;
}

std::jthread ModelManager::Every(absl::Duration period, void (ModelManager::*work)()) {
  if (period <= absl::ZeroDuration()) return {};
  return std::jthread([this, period, work](const std::stop_token& stop) {
    const std::stop_callback end_warm_up(stop, [&] { StopLoading(); });
    std::mutex unshared;
    std::unique_lock lock(unshared);
    std::condition_variable_any never;
    while (!never.wait_for(lock, stop, absl::ToChronoNanoseconds(period),
                           [&] { return stop.stop_requested(); })) {
      (this->*work)();
    }
  });
}

void ModelManager::RereadConfig() {
  absl::StatusOr<ModelConfigs> configs = ReadModelConfigFile(options_.config_file);
  if (configs.ok()) {
    if (std::exchange(configs_of_file_, *configs) != *configs) {
      config_pause_ = options_.config_poll;
    } else if (absl::Now() < config_retry_) {
      return;
    }
  }
  const absl::Status status = configs.ok() ? Configure(*configs) : configs.status();
  if (!status.ok()) LOG(ERROR) << "The configuration stays as it was: " << status;
  if (!configs.ok()) return;
  config_pause_ = std::min(2 * config_pause_, kRetryPeriod);
  config_retry_ = status.ok() ? absl::InfiniteFuture() : absl::Now() + config_pause_;
}

absl::Status ModelManager::Configure(const ModelConfigs& configs,
                                     std::function<bool()> is_abandoned) {
  const std::scoped_lock lock(update_mutex_);
  is_abandoned_ = std::move(is_abandoned);
  const absl::Cleanup forget_caller = [&] { is_abandoned_ = nullptr; };
  const absl::StatusOr<Models> models = Prepare(configs);
  Publish(models.value_or(models_));
  return models.status();
}

absl::StatusOr<ModelManager::Models> ModelManager::Prepare(const ModelConfigs& configs) {
  Models models;
  for (const auto& [name, config] : configs) {
    const auto old = models_.find(name);
    if (old != models_.end() && old->second.config == config) {
      models.insert(*old);
      continue;
    }
    absl::StatusOr<Versions> versions = ChooseVersions(name, config, /*waits_for_rest=*/false);
    RETURN_IF_ERROR(WithContext(versions.status(), "model \"" + name + "\""));
    RETURN_IF_ERROR(CheckChange(name, models[name] = {config, *std::move(versions)}));
  }
  return models;
}

// What callers reach now must not give way to a version that is not there.
absl::Status ModelManager::CheckChange(const std::string& name, const Model& model) const {
  const auto& [config, versions] = model;
  const auto found = models_.find(name);
  const Model old = found == models_.end() ? Model() : found->second;
  const bool lacks_one = config.specific && config.specific->size() > versions.size();
  if (versions.empty() || lacks_one) {
    const std::string lack =
        absl::StrCat("model \"", name, "\" lacks a version in ", config.base_path);
    if (std::ranges::any_of(old.versions, [&](const auto& entry) {
          return !model.versions.contains(entry.first);
        })) {
      return absl::NotFoundError(lack);
    }
    LOG(WARNING) << lack;
  }
  for (const auto& [label, number] : config.labels) {
    const bool moves = old.config.labels.contains(label) && old.config.labels.at(label) != number;
    if (versions.contains(number) || (options_.allows_dangling_labels && !moves)) continue;
    return absl::FailedPreconditionError(absl::StrCat("label \"", label, "\" of model \"", name,
                                                      "\" names version ", number,
                                                      ", which is not served"));
  }
  return absl::OkStatus();
}

// A version is loaded when two looks have found it unchanged.
void ModelManager::Poll() {
  const std::scoped_lock lock(update_mutex_);
  for (const auto& [name, model] : Models(models_)) {
    absl::StatusOr<Versions> versions = ChooseVersions(name, model.config, /*waits_for_rest=*/true);
    if (!versions.ok() || versions->empty() || *versions == model.versions) continue;
    Models models = models_;
    models[name].versions = *std::move(versions);
    Publish(std::move(models));
  }
  std::erase_if(sightings_, [](const auto& entry) {
    std::error_code ignored;
    return !std::filesystem::exists(entry.first, ignored);
  });
}

// An error if there are folders and none of them loads, or if a new configuration names a broken
// one.
absl::StatusOr<ModelManager::Versions> ModelManager::ChooseVersions(const std::string& name,
                                                                    const ModelConfig& config,
                                                                    bool waits_for_rest) {
  const absl::StatusOr<VersionFolders> folders = ListVersions(config.base_path);
  const auto old = models_.find(name);
  const bool has_old = old != models_.end() && old->second.config.base_path == config.base_path;
  const Versions loaded = has_old ? old->second.versions : Versions();
  for (const auto& [number, model] : loaded) {
    if (folders.ok() ? !folders->contains(number) : absl::IsNotFound(folders.status()))
      orphans_.emplace(name, number);
  }
  RETURN_IF_ERROR(folders.status());
  Versions chosen;
  absl::Status failure;
  bool is_new_one_coming = false;  // Then an older one would only be loaded to be dropped.
  for (const auto& [number, folder] : *folders) {
    if (chosen.size() == config.most_versions) break;
    if (config.specific && !config.specific->contains(number)) continue;
    if (loaded.contains(number)) chosen[number] = loaded.at(number);
    if (is_new_one_coming || (loaded.contains(number) && !orphans_.contains({name, number})))
      continue;
    const auto model = TryToLoad(name, number, folder, waits_for_rest);
    failure.Update(WithContext(model.status(), absl::StrCat("version ", number)));
    is_new_one_coming = model.ok() && *model == nullptr && config.most_versions == 1;
    if (model.value_or(nullptr) == nullptr) continue;
    chosen[number] = *model;
    orphans_.erase({name, number});
  }
  if (chosen.empty() || (config.specific && !waits_for_rest)) RETURN_IF_ERROR(failure);
  return chosen;
}

// Gives null for a folder that may still be growing.
absl::StatusOr<std::shared_ptr<ServedModel>> ModelManager::TryToLoad(const std::string& name,
                                                                     int64_t number,
                                                                     const std::string& folder,
                                                                     bool waits_for_rest) {
  Sighting& sighting = sightings_[folder];
  if (const size_t fingerprint = FingerprintOf(folder); fingerprint != sighting.fingerprint) {
    sighting = {fingerprint};
    if (waits_for_rest) return nullptr;
  }
  if (waits_for_rest && (sighting.failures == kMostTries || absl::Now() < sighting.next_try)) {
    return sighting.failure;
  }
  Note(name, number, {State::kLoading});
  auto model = LoadAndWarm(folder, options_.model,
                           [&] { return is_stopping_ || (is_abandoned_ && is_abandoned_()); });
  if (model.ok() && FingerprintOf(folder) != sighting.fingerprint) {
    model = absl::AbortedError(folder + " changed while it was being loaded");
  }
  CountLoad(model.ok());
  if (model.ok()) return model;
  LOG(ERROR) << "Version " << number << " of " << name << " is not served: " << model.status();
  Note(name, number, {State::kEnded, model.status()});
  sighting = {sighting.fingerprint, model.status(), std::min(sighting.failures + 1, kMostTries),
              absl::Now() + kRetryPeriod};
  return model;
}

// One that is being replaced under its own number stays available.
void ModelManager::Note(const std::string& name, int64_t number, VersionStatus status) {
  const std::scoped_lock lock(mutex_);
  VersionStatus& known = statuses_[name].try_emplace(number, status).first->second;
  if (known.state != State::kAvailable) known = std::move(status);
}

// What it replaces is freed after the lock, or by the last request that uses it.
void ModelManager::Publish(Models models) {
  const std::scoped_lock lock(mutex_);
  models_.swap(models);
  for (auto& [name, statuses] : statuses_) {
    const auto model = models_.find(name);
    size_t ended = 0;
    for (auto entry = statuses.begin(); entry != statuses.end();) {
      auto& [number, status] = *entry;
      const bool is_served = model != models_.end() && model->second.versions.contains(number);
      if (is_served != (status.state == State::kAvailable)) {
        LOG(INFO) << (is_served ? "Serving" : "Dropped") << " version " << number << " of " << name;
      }
      status =
          is_served ? VersionStatus{State::kAvailable} : VersionStatus{State::kEnded, status.error};
      entry = !is_served && ++ended > kMostEndedStatuses ? statuses.erase(entry) : std::next(entry);
    }
  }
}

// Needs `mutex_`.
absl::StatusOr<std::optional<int64_t>> ModelManager::NumberOf(const VersionChoice& choice) const {
  if (choice.model.empty()) return Invalid("Missing model name in ModelSpec");
  if (const auto* const number = std::get_if<int64_t>(&choice.version)) return *number;
  const auto* const label = std::get_if<std::string_view>(&choice.version);
  if (label == nullptr) return std::nullopt;
  if (const auto model = models_.find(choice.model); model != models_.end()) {
    const auto& labels = model->second.config.labels;
    if (const auto found = labels.find(*label); found != labels.end()) return found->second;
  }
  return Invalid("Unrecognized servable version label: ", *label);
}

absl::StatusOr<ServedVersion> ModelManager::Find(const VersionChoice& choice) const {
  const std::scoped_lock lock(mutex_);
  ASSIGN_OR_RETURN(const std::optional<int64_t> number, NumberOf(choice));
  const auto model = models_.find(choice.model);
  if (model == models_.end()) return NotServed(choice.model, number);
  const Versions& versions = model->second.versions;
  const auto version = number ? versions.find(*number) : versions.begin();
  if (version == versions.end()) return NotServed(choice.model, number);
  return ServedVersion{version->first, version->second};
}

absl::StatusOr<VersionStatuses> ModelManager::StatusOf(const VersionChoice& choice) const {
  const std::scoped_lock lock(mutex_);
  ASSIGN_OR_RETURN(const std::optional<int64_t> number, NumberOf(choice));
  const auto all = statuses_.find(choice.model);
  if (number && (all == statuses_.end() || !all->second.contains(*number))) {
    return absl::NotFoundError(
        absl::StrCat("Could not find version ", *number, " of model ", choice.model));
  }
  if (all == statuses_.end()) {
    return absl::NotFoundError(absl::StrCat("Could not find any versions of model ", choice.model));
  }
  return number ? VersionStatuses{*all->second.find(*number)} : all->second;
}

bool ModelManager::IsReady() const {
  const std::scoped_lock lock(mutex_);
  return std::ranges::none_of(models_,
                              [](const auto& entry) { return entry.second.versions.empty(); });
}

}  // namespace graphopt
