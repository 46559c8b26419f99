// /metrics, for Prometheus. A label is a fixed word or a deployed model's id, so their number is
// bounded.
#pragma once

#include <memory>

#include "app/api/record.h"
#include "app/auth/access.h"
#include "arena/battles/battles.h"
#include "base/net/router.h"

namespace corral::api {

class Metrics {
 public:
  // Adds its route. Make it once the router has all the others, so that each starts at zero.
  Metrics(net::Router& router, const auth::Access& access, const Records& records,
          const arena::Battles& battles, const runtime::Workers& workers);
  ~Metrics();

  // A net::Observer.
  void observe(const net::Request& request, int status, double seconds);

 private:
  net::Task<net::Response> scrape(const net::Request& request) const;

  struct Requests;
  const net::Router& router_;
  const auth::Access& access_;
  const Records& records_;
  const arena::Battles& battles_;
  const runtime::Workers& workers_;
  std::unique_ptr<Requests> requests_;
};

}  // namespace corral::api
