#include "core/support/temporary_folder.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>
#include <weir/error.hpp>

#include <filesystem>

namespace weir::core {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view prefix = "weir-run-";

// A run locks its folder, and the system frees the lock however the run ends.
int try_lock(const fs::path& folder) {
  const int descriptor = open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
  if (descriptor < 0 || flock(descriptor, LOCK_EX | LOCK_NB) == 0) return descriptor;
  close(descriptor);
  return -1;
}

void remove_abandoned(const fs::path& parent) {
  // A new folder is unlocked for a moment.
  const auto settled = fs::file_time_type::clock::now() - std::chrono::seconds(10);
  std::error_code ignored;
  for (const auto& entry : fs::directory_iterator(parent, ignored)) {
    if (!entry.path().filename().string().starts_with(prefix) || entry.last_write_time(ignored) > settled)
      continue;
    const int lock = try_lock(entry.path());
    if (lock < 0) continue;
    fs::remove_all(entry.path(), ignored);
    close(lock);
  }
}

}  // namespace

TemporaryFolder::TemporaryFolder(bool keep) : keep_(keep) {
  std::error_code failure;
  const fs::path parent = fs::temp_directory_path(failure);
  path_ = parent / (std::string(keep ? "weir-kept-" : prefix) + "XXXXXX");
  if (failure || mkdtemp(path_.data()) == nullptr) {
    throw config_error("cannot make a temporary folder; set TMPDIR to a folder that can be written");
  }
  lock_ = try_lock(path_);
  remove_abandoned(parent);
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  if (!keep_ || fs::is_empty(path_, ignored)) fs::remove_all(path_, ignored);
  if (lock_ >= 0) close(lock_);
}

}  // namespace weir::core
