#include "plugins/lib/http/http.hpp"

#include <curl/curl.h>

#include <format>
#include "plugins/lib/http/certificates.hpp"
#include "plugins/lib/limits/input_limits.hpp"

namespace weir::http {

std::string escaped(std::string_view text) {
  const std::unique_ptr<char, decltype(&curl_free)> result(
      curl_easy_escape(nullptr, std::string(text).c_str(), 0), curl_free);
  return result.get();
}

Client::Client(Context context, std::string peer)
    : context_(std::move(context)), peer_(std::move(peer)), curl_(curl_easy_init(), curl_easy_cleanup) {}

Response Client::send(const Request& request) {
  CURL* curl = curl_.get();
  curl_easy_reset(curl);
  if (!request.signature_scope.empty())
    curl_easy_setopt(curl, CURLOPT_AWS_SIGV4, request.signature_scope.c_str());
  if (!request.password.empty()) {
    curl_easy_setopt(curl, CURLOPT_USERNAME, request.user.c_str());
    curl_easy_setopt(curl, CURLOPT_PASSWORD, request.password.c_str());
  }
  std::unique_ptr<curl_slist, decltype(&curl_slist_free_all)> lines(curl_slist_append(nullptr, "Expect:"),
                                                                    curl_slist_free_all);
  for (const auto& header : request.headers) {
    if (header.find_first_of("\r\n") != std::string::npos)
      throw config_error("a token or a name for " + peer_ + " has a line break in it");
    lines.reset(curl_slist_append(lines.release(), header.c_str()));
  }

  Response response;
  const curl_write_callback receive = [](char* bytes, size_t, size_t count, void* into) {
    return static_cast<std::string*>(into)->append(bytes, count).size() <= max_whole_bytes ? count : 0;
  };
  const curl_xferinfo_callback watch = [](void* context, curl_off_t, curl_off_t, curl_off_t, curl_off_t) {
    return static_cast<Context*>(context)->cancelled() ? 1 : 0;
  };
  curl_easy_setopt(curl, CURLOPT_URL, request.url.c_str());
  curl_easy_setopt(curl, CURLOPT_PROTOCOLS_STR, "http,https");
  const std::string certificates = trusted_certificates(!request.signature_scope.empty());
  if (!certificates.empty()) {
    curl_easy_setopt(curl, CURLOPT_CAINFO, certificates.c_str());
    curl_easy_setopt(curl, CURLOPT_PROXY_CAINFO, certificates.c_str());
  }
  curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, request.method.c_str());
  if (request.method == "POST") {
    curl_easy_setopt(curl, CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(request.body.size()));
    curl_easy_setopt(curl, CURLOPT_POSTFIELDS, request.body.c_str());
  }
  curl_easy_setopt(curl, CURLOPT_HTTPHEADER, lines.get());
  curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, receive);
  curl_easy_setopt(curl, CURLOPT_WRITEDATA, &response.body);
  curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, watch);
  curl_easy_setopt(curl, CURLOPT_XFERINFODATA, &context_);
  curl_easy_setopt(curl, CURLOPT_NOPROGRESS, request.ignores_cancel ? 1L : 0L);
  curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
  curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, 10L);
  curl_easy_setopt(curl, CURLOPT_TIMEOUT, request.ignores_cancel ? 3L : 120L);
  const CURLcode code = curl_easy_perform(curl);
  if (code != CURLE_OK) {
    context_.throw_if_cancelled();
    if (code == CURLE_WRITE_ERROR) throw too_large("the answer of " + peer_, max_whole_bytes);
    const bool is_settled = code == CURLE_URL_MALFORMAT || code == CURLE_UNSUPPORTED_PROTOCOL ||
                            code == CURLE_PEER_FAILED_VERIFICATION;
    throw Error(is_settled ? WEIR_CONFIG : WEIR_RETRY,
                std::format("{} did not answer {} {}: {}{}", peer_, request.method, request.url,
                            curl_easy_strerror(code),
                            code == CURLE_PEER_FAILED_VERIFICATION ? certificate_advice : ""));
  }
  curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &response.status);
  return response;
}

}  // namespace weir::http
