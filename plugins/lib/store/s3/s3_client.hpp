// The requests that Weir makes of S3, with failures classed. It keeps the AWS SDK's headers to one file.
#pragma once

#include "plugins/lib/store/store.hpp"

namespace Aws::S3 {
class S3Client;
}

namespace weir::files {

// Safe from any thread.
class S3Client {
 public:
  S3Client(const Json& settings, Context context);

  std::optional<Object> head(const std::string& url) const;
  // Every page.
  std::vector<Object> list(const std::string& folder, Depth depth) const;
  std::optional<Version> get(const std::string& url) const;
  // Fails if the object no longer has its ETag.
  void get_range(const Object& object, int64_t offset, std::span<char> buffer) const;

  // With a condition, which is an ETag or "" for no object, it returns false if that does not hold.
  bool put(const std::string& url, std::string_view bytes,
           const std::optional<std::string>& condition = {}) const;
  std::string begin_parts(const std::string& url) const;
  // Gives the part's ETag. Numbers start at 1.
  std::string put_part(const std::string& url, const std::string& upload, int number,
                       std::string_view bytes) const;
  void finish_parts(const std::string& url, const std::string& upload,
                    const std::vector<std::string>& etags) const;
  void abandon_parts(const std::string& url, const std::string& upload) const noexcept;
  void remove(const std::string& url) const;

 private:
  template <class Request>
  Request request_for(const std::string& url) const;
  template <class Outcome>
  void check(const Outcome& outcome, const char* verb, const std::string& url) const;

  Context context_;
  std::shared_ptr<Aws::S3::S3Client> client_;
};

}  // namespace weir::files
