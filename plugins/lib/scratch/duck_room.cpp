#include "plugins/lib/scratch/duck_room.hpp"

#include <sys/resource.h>

#include <filesystem>
#include <format>
#include <mutex>

namespace weir::duck {
namespace {

constexpr std::string_view memory_advice = "; raise limits.memory";

struct Need {
  int64_t bytes = 0;
  int growths = 0;
};

struct Needs {
  std::mutex mutex;
  std::map<std::string, Need> by_path;
};

Needs& needs() {
  static Needs all;
  return all;
}

}  // namespace

Error out_of_memory(const std::string& message) { return config_error(message + std::string(memory_advice)); }

bool lacks_memory(const Error& error) { return std::string_view(error.what()).ends_with(memory_advice); }

Room::Room(std::string path, const Context& context)
    : path_(std::move(path)),
      temporary_folder_(context.temporary_folder()),
      share_(context.shared_memory_bytes()) {}

int64_t Room::bytes() const {
  const std::scoped_lock lock(needs().mutex);
  return std::max(share_, needs().by_path[path_].bytes);
}

bool Room::fit(size_t columns, size_t rows, size_t table_bytes) {
  constexpr size_t bytes_per_column = size_t{512} << 10U;
  constexpr size_t step = size_t{64} << 20U;
  const size_t vector_bytes = table_bytes / rows * std::min(rows, vector_rows);
  const size_t wanted = (2 * vector_bytes) + (rows > vector_rows ? columns * bytes_per_column : 0);
  const auto rounded = static_cast<int64_t>((wanted / step + 1) * step);
  const std::scoped_lock lock(needs().mutex);
  Need& need = needs().by_path[path_];
  if (wanted <= step || rounded <= std::max(share_, need.bytes)) return false;
  need.bytes = rounded;
  return true;
}

bool Room::grow() {
  constexpr int most_growths = 3;
  const std::scoped_lock lock(needs().mutex);
  Need& need = needs().by_path[path_];
  if (need.growths == most_growths) return false;
  need = {2 * std::max(share_, need.bytes), need.growths + 1};
  return true;
}

Error Room::what_ran_out() const {
  constexpr uintmax_t least_bytes = 16U << 20U;
  for (const std::string& place : {temporary_folder_, path_}) {
    std::error_code unknown;
    if (std::filesystem::space(place, unknown).available < least_bytes)
      return config_error("there is no space left on the disk that holds " + place);
  }
  rlimit most{};
  if (getrlimit(RLIMIT_FSIZE, &most) == 0 && most.rlim_cur != RLIM_INFINITY)
    return config_error(
        std::format("a file may have reached the system's limit of {} bytes (ulimit -f)", most.rlim_cur));
  return out_of_memory("DuckDB has run out of memory, or of its quota on the disk");
}

}  // namespace weir::duck
