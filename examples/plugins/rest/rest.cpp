// A source for a paginated REST service: it follows a cursor, and waits when the service says to.
#include <curl/curl.h>

#include <thread>
#include <weir/source.hpp>

namespace {

using weir::Json;

class Rest : public weir::Source {
 public:
  static weir::About about() {
    return {.name = "rest",
            .summary = "The tickets of a REST service",
            .options = {weir::Option::text("url", "Where the service is").required(),
                        weir::Option::text("token", "A bearer token").secret()}};
  }

  explicit Rest(const weir::Setup& setup) : context_(setup.context), url_(setup.options.at("url")) {
    if (setup.options.contains("token")) {
      curl_easy_setopt(curl_.get(), CURLOPT_HTTPAUTH, CURLAUTH_BEARER);
      curl_easy_setopt(curl_.get(), CURLOPT_XOAUTH2_BEARER,
                       setup.options.at("token").get<std::string>().c_str());
    }
    curl_easy_setopt(curl_.get(), CURLOPT_TIMEOUT, 30L);
    curl_easy_setopt(curl_.get(), CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl_.get(), CURLOPT_WRITEDATA, &body_);
    curl_easy_setopt(
        curl_.get(), CURLOPT_WRITEFUNCTION, +[](char* bytes, size_t /*one*/, size_t count, void* body) {
          static_cast<std::string*>(body)->append(bytes, count);
          return count;
        });
  }

  std::vector<weir::Dataset> list() override { return {{"", "tickets", WEIR_DATASET_FEED, columns_}}; }

  void read(const weir::Read& read, const weir::Output& out) override {
    Json cursor = weir::parse_checkpoint(read.dataset().checkpoint, 1);
    out.schema(columns_);
    weir::RowWriter rows(columns_, context_, out);
    for (bool more = true; more;) {
      const Json page = get("/tickets?since=" + escaped(cursor.value("position", "")) +
                            "&after=" + cursor.value("id", Json(0)).dump());
      for (const Json& ticket : page.at("tickets")) {
        for (size_t i = 0; i < columns_.size(); ++i) {
          const Json value = ticket.value(columns_[i].name, Json());
          value.is_null() ? rows[i].append_null()
                          : rows.append(i, value.is_string() ? value.get<std::string>() : value.dump());
        }
        // Many tickets may share a time, so the id is part of the cursor.
        cursor = {{"version", 1}, {"position", ticket.at("updated_at")}, {"id", ticket.at("id")}};
      }
      rows.flush();
      out.checkpoint(cursor.dump());
      more = page.at("more");
    }
  }

 private:
  std::string escaped(const std::string& text) {
    const std::unique_ptr<char, decltype(&curl_free)> result(curl_easy_escape(curl_.get(), text.c_str(), 0),
                                                             curl_free);
    return result.get();
  }

  Json get(const std::string& path) {
    constexpr int most_attempts = 5;
    curl_easy_setopt(curl_.get(), CURLOPT_URL, (url_ + path).c_str());
    for (int attempt = 1;; ++attempt) {
      body_.clear();
      if (const CURLcode failure = curl_easy_perform(curl_.get()))
        throw weir::retry_error(url_ + ": " + curl_easy_strerror(failure));
      long status = 0;
      curl_off_t seconds = 0;
      curl_easy_getinfo(curl_.get(), CURLINFO_RESPONSE_CODE, &status);
      curl_easy_getinfo(curl_.get(), CURLINFO_RETRY_AFTER, &seconds);
      if (status == 200) return Json::parse(body_);
      const std::string message = url_ + " answered " + std::to_string(status);
      if (status != 429 && status < 500) throw weir::config_error(message + "; check 'url' and 'token'");
      // A short wait keeps what was read. For a long one, the host starts again from the last commit.
      if (attempt == most_attempts || seconds > 60)
        throw weir::retry_error(message, std::chrono::seconds(seconds));
      for (curl_off_t tenths = 0; tenths <= seconds * 10; ++tenths) {
        context_.throw_if_cancelled();
        std::this_thread::sleep_for(std::chrono::milliseconds(100));
      }
    }
  }

  weir::Schema columns_{{"id", weir::Kind::int64, 1},
                        {"subject", weir::Kind::text},
                        {"status", weir::Kind::text},
                        {"tags", weir::Kind::json},
                        {"updated_at", weir::Kind::instant}};
  weir::Context context_;
  std::string url_;
  std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> curl_{curl_easy_init(), curl_easy_cleanup};
  std::string body_;
};

}  // namespace

WEIR_PLUGIN("1.0.0", Rest)
