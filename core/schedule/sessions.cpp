#include "core/schedule/sessions.hpp"

#include "core/support/log.hpp"

namespace weir::core {

Sessions::Sessions(std::filesystem::path file, std::string text, Registry& registry)
    : file_(std::move(file)),
      text_(std::move(text)),
      registry_(registry),
      first_(load_manifest(file_, registry_, text_)) {
  latest_.set(first_);
}

std::unique_ptr<Session> Sessions::open(Use use, const Cancellation& stop) {
  // The manifest stays as it was, but a secret in a file may have been rotated.
  try {
    latest_.set(load_manifest(file_, registry_, text_));
  } catch (const Refusal& refusal) {
    log(WEIR_LOG_WARNING, first_.name + ": going on with the values that it last read: " + refusal.what());
  }
  Manifest manifest = latest_.get();
  if (use != Use::run) manifest.limits.attempts = 1;
  if (use == Use::chore) manifest.limits.timeout.reset();
  return std::make_unique<Session>(std::move(manifest), registry_, stop, Access::write);
}

}  // namespace weir::core
