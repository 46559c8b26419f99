#include "net/server.h"

#include <boost/asio/as_tuple.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <boost/asio/write.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/string_body.hpp>
#include <boost/beast/http/write.hpp>

#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"
#include "net/url.h"

namespace corral::net {

namespace asio = boost::asio;

namespace {

namespace http = boost::beast::http;
using Tcp = asio::ip::tcp;
using Parser = http::request_parser<http::string_body>;

constexpr std::uint32_t kMaxHeaderBytes = 32 << 10;
constexpr int kClientLeft = 499;  // as nginx logs it
constexpr auto kNoThrow = asio::as_tuple(asio::use_awaitable);

// What a server's connections share.
struct Service {
  ServerOptions options;
  Handler handler;
  Observer observer;
  int requests_in_flight = 0;
  bool draining = false;
};

Response failure_response(const Request& request, const std::exception& failure) {
  const auto* error = dynamic_cast<const Error*>(&failure);
  if (error == nullptr || error->kind() == ErrorKind::kInternal) {
    log_error(request.path + ": " + failure.what());
  }
  if (error == nullptr) {
    return error_response(request.path, 500, "The server failed; its log has the cause.");
  }
  return error_response(request.path, *error);
}

class Connection {
 public:
  Connection(Tcp::socket socket, Service& service)
      : socket_(std::move(socket)), service_(service) {}

  // Answers one request. False when the connection is over.
  Task<bool> exchange() {
    Parser parser;
    parser.header_limit(kMaxHeaderBytes);
    parser.body_limit(service_.options.max_body_bytes);
    boost::system::error_code error;
    if (!co_await finishes_within(service_.options.client_timeout_s, read(parser, error))) {
      co_return false;
    }
    Request request;
    request.method = parser.get().method_string();
    const bool target_ok = parse_target(parser.get().target(), request);
    if (error || !target_ok) {
      co_await refuse(request, error);
      co_return false;
    }
    request.peer = peer_;
    request.body = std::move(parser.get().body());
    for (const auto& field : parser.get()) {
      request.headers[ascii_lower(field.name_string())] = field.value();
    }

    const InFlight in_flight(service_);
    keep_alive_ = parser.get().keep_alive();
    bool answered = false;
    sent_status_.reset();
    const Stopwatch watch;
    try {
      co_await race(answer(request, answered), client_gone());
    } catch (const boost::system::system_error&) {
      answered = false;  // the client went away, or the server is stopping
    }
    observe(request, sent_status_.value_or(kClientLeft), watch.seconds());
    co_return answered&& keep_alive_;
  }

 private:
  struct InFlight {
    explicit InFlight(Service& counted) : service(counted) { ++service.requests_in_flight; }
    ~InFlight() { --service.requests_in_flight; }
    Service& service;
  };

  Task<> read(Parser& parser, boost::system::error_code& error) {
    bool invited = false;
    while (!error && !parser.is_done()) {
      if (parser.is_header_done() && !std::exchange(invited, true) &&
          ascii_lower(parser.get()[http::field::expect]) == "100-continue") {
        co_await write("HTTP/1.1 100 Continue\r\n\r\n");
      }
      error = std::get<0>(co_await http::async_read_some(socket_, buffer_, parser, kNoThrow));
    }
  }

  void observe(const Request& request, int status, double seconds) const {
    if (service_.observer) service_.observer(request, status, seconds);
  }

  Task<> refuse(const Request& request, boost::system::error_code error) {
    const std::string& path = request.path;
    if (error == http::error::end_of_stream || error == http::error::partial_message) co_return;
    Response response = error_response(path, 400, "The request is not valid HTTP.");
    if (error == http::error::body_limit) {
      response = error_response(path, 413,
                                "The request body is larger than the limit of " +
                                    human_bytes(service_.options.max_body_bytes) + ".");
    } else if (error == http::error::header_limit) {
      response = error_response(path, 431, "The request's headers are too large.");
    }
    keep_alive_ = false;
    observe(request, response.status, 0);
    co_await write(head(response) + response.body);
    // Closing with input unread resets the connection, and the client would lose the reply.
    socket_.shutdown(Tcp::socket::shutdown_send);
    co_await finishes_within(5, discard_input());
  }

  Task<> discard_input() {
    std::string sink(65536, '\0');
    while (true) co_await socket_.async_read_some(asio::buffer(sink), asio::use_awaitable);
  }

  Task<> client_gone() {
    // Bytes that arrive early belong to the next request.
    while (buffer_.size() < kMaxHeaderBytes) {
      const auto got = co_await socket_.async_read_some(buffer_.prepare(512), kNoThrow);
      if (std::get<0>(got)) co_return;
      buffer_.commit(std::get<1>(got));
    }
    Signal never(socket_.get_executor());
    co_await never.wait();
  }

  Task<> answer(Request& request, bool& answered) {
    const bool head_only = request.method == "HEAD";
    if (head_only) request.method = "GET";
    Response response;
    try {
      response = co_await service_.handler(request);
      if (response.stream && !head_only) co_await stream(response);
    } catch (const std::exception& error) {
      if (sent_status_ || is_cancellation(error)) throw;
      response = failure_response(request, error);
    }
    if (!sent_status_) co_await write(head_only ? head(response) : head(response) + response.body);
    answered = true;
  }

  // The head waits for the first chunk, so that a failure before that gets its own status.
  Task<> stream(const Response& response) {
    const auto send = [&](const std::string& bytes) {
      return write(sent_status_ ? bytes : head(response) + bytes);
    };
    co_await response.stream([&](std::string chunk) {
      // An empty chunk would end the body.
      return send(chunk.empty() ? "" : concat(std::hex, chunk.size(), "\r\n", chunk, "\r\n"));
    });
    co_await send("0\r\n\r\n");
  }

  // Begins the reply.
  std::string head(const Response& response) {
    keep_alive_ = keep_alive_ && !service_.draining;
    http::response<http::string_body> message;
    message.result(response.status);
    message.set(http::field::content_type, response.content_type);
    for (const auto& [name, value] : response.headers) message.set(name, value);
    message.keep_alive(keep_alive_);
    if (response.stream) {
      message.chunked(true);
    } else {
      message.content_length(response.body.size());
    }
    sent_status_ = response.status;
    return concat(message.base());
  }

  Task<> write_untimed(const std::string& bytes) {
    co_await asio::async_write(socket_, asio::buffer(bytes), asio::use_awaitable);
  }

  Task<> write(std::string bytes) {
    if (!co_await finishes_within(service_.options.client_timeout_s, write_untimed(bytes))) {
      throw boost::system::system_error(asio::error::timed_out);
    }
  }

  Tcp::socket socket_;
  Service& service_;
  std::string peer_ = socket_.remote_endpoint().address().to_string();
  boost::beast::flat_buffer buffer_;
  bool keep_alive_ = false;
  std::optional<int> sent_status_;  // set once this request's reply has begun
};

Task<> converse(Tcp::socket socket, Service& service) {
  try {
    socket.set_option(Tcp::no_delay(true));
    Connection connection(std::move(socket), service);
    while (co_await connection.exchange()) {
    }
  } catch (const boost::system::system_error&) {
    co_return;  // the client went away, or the server is stopping
  }
}

}  // namespace

struct Server::State {
  Task<> accept() {
    while (true) {
      auto accepted = co_await acceptor.async_accept(kNoThrow);
      if (std::get<0>(accepted)) {
        co_await sleep(0.05);  // most likely out of descriptors, which passes
      } else {
        connections.spawn(converse(std::get<1>(std::move(accepted)), service));
      }
    }
  }

  Task<> until_idle() {
    while (service.requests_in_flight > 0) co_await sleep(0.01);
  }

  Task<> drain(double seconds) {
    acceptor.close();
    service.draining = true;
    co_await finishes_within(seconds, until_idle());
    co_await connections.stop();
  }

  Tcp::acceptor acceptor;
  TaskGroup connections;
  Service service;
};

Server::Server(const Executor& executor, const ServerOptions& options)
    : state_(new State{Tcp::acceptor(executor), TaskGroup(executor), Service{options}}) {
  boost::system::error_code error;
  const auto address =
      asio::ip::make_address(options.host == "localhost" ? "127.0.0.1" : options.host, error);
  if (error) throw invalid("Cannot listen on '" + options.host + "': it is not an IP address.");
  try {
    state_->acceptor = Tcp::acceptor(executor, {address, static_cast<std::uint16_t>(options.port)});
  } catch (const boost::system::system_error& failure) {
    throw unavailable(concat("Cannot listen on ", options.host, ":", options.port, ": ",
                             failure.code().message(), "; choose another --port."));
  }
}

Server::~Server() = default;

int Server::port() const { return state_->acceptor.local_endpoint().port(); }

Task<> Server::serve(Handler handler, double drain_s, Observer observer) {
  state_->service.handler = std::move(handler);
  state_->service.observer = std::move(observer);
  return with_cleanup(state_->accept(), state_->drain(drain_s));
}

}  // namespace corral::net
