#include "core/schedule/presence.hpp"

#include "core/support/log.hpp"

namespace weir::core {

void Presence::wait_for_its_turn(Session& session) const try {
  const std::string whole = follower_scope({.shard = filter_.shard});
  const auto is_rival = [&](const Scope& scope) {
    if (!is_follower_scope(scope)) return false;
    const FollowerRecord other = parse_follower(scope);
    return other.shard == filter_.shard.text() && other.is_alive() && !other.is_this_process() &&
           (scope.name == scope_ || scope.name == whole || scope_ == whole);
  };
  session.know_target();
  while (std::ranges::any_of(session.scopes(), is_rival)) {
    session.connections().target().let_go();
    log(WEIR_LOG_WARNING,
        manifest_.name + ": another follower is running it, so this one waits until that stops");
    session.cancellation().sleep_for(std::chrono::seconds(1));
    session.refresh_states();
  }
} catch (const Error& error) {
  log(WEIR_LOG_VERBOSE, manifest_.name + ": " + error.what());
}

void Presence::measure_rate(std::chrono::microseconds every) {
  const int64_t now = now_micros();
  rows_.emplace_back(now, roster_.streamed_rows());
  while (rows_.size() > 1 && now - rows_[1].first >= std::max(5 * micros_per_second, every.count()))
    rows_.pop_front();
  rows_per_second_ = (rows_.back().second - rows_.front().second) * micros_per_second /
                     std::max<int64_t>(1, rows_.back().first - rows_.front().first);
}

void Presence::pass_on(FollowerRecord& record) {
  // Nobody waits any longer for what was asked of an earlier follower, or for an answer that stays unread.
  const bool is_unread = !record.answer.is_null() && now_micros() - answered_at_ > record.patience() &&
                         !runs_here(record.request.value("from", Json::object()));
  if (!has_signed_in_ || is_unread) record.request = record.answer = nullptr;
  if (record.request.is_null() || !record.answer.is_null()) return;
  Request request = parse_request(record.request);
  if (auto [id, run] = answer_.get(); id == request.id) {
    record.answer = std::move(run);
    answered_at_ = now_micros();
  } else if (std::exchange(taken_, request.id) != request.id) {
    request_.set(std::move(request));
    roster_.wake();
  }
}

void Presence::sign_in(Session& session, std::chrono::microseconds every) {
  measure_rate(every);
  session.with_target([&](TargetHandle& target) {
    FollowerRecord record = load_follower(target, scope_);
    const Json answer = record.answer;
    pass_on(record);
    StreamHealth health = roster_.health();
    const bool has_news = !has_signed_in_ || record.answer != answer || health.apart != record.health.apart;
    if (!has_news && std::abs(now_micros() - record.seen_at) < every.count()) return;
    record.datasets = filter_.datasets;
    record.shard = filter_.shard.text();
    record.manifest = manifest_.public_version;
    record.health = std::move(health);
    record.health.rows_per_second = rows_per_second_;
    record.sign(every);
    target.transact({record.to_scope(scope_)});
  });
  has_signed_in_ = true;
}

void Presence::sign_out(Session& session) {
  TargetHandle& target = session.connections().target();
  // Such a target may be in use for long, and those who read it are on this machine and see the process end.
  if (!has_signed_in_ || target.component().can(WEIR_TARGET_ONE_WRITER)) return;
  const Cancellation never;
  const Handle::CancelScope scope(target, manifest_.name, never);
  FollowerRecord record = load_follower(target, scope_);
  record.process = 0;
  target.transact({record.to_scope(scope_)});
}

}  // namespace weir::core
