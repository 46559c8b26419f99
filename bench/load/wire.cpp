#include "wire.h"

#include <array>
#include <boost/asio/use_awaitable.hpp>
#include <boost/asio/write.hpp>

namespace corral::load {

net::Task<> send(Tcp::socket& socket, const std::string& message) {
  co_await async_write(socket, boost::asio::buffer(message), boost::asio::use_awaitable);
}

net::Task<> receive(Tcp::socket& socket, std::string& message) {
  constexpr std::string_view kLength = "Content-Length: ";
  std::array<char, 8192> piece;
  message.clear();
  for (std::size_t size = message.npos; message.size() < size;) {
    const std::size_t got =
        co_await socket.async_read_some(boost::asio::buffer(piece), boost::asio::use_awaitable);
    message.append(piece.data(), got);
    const std::size_t body = size == message.npos ? message.find("\r\n\r\n") : message.npos;
    if (body == message.npos) continue;
    size = body + 4 + std::stoul(message.substr(message.find(kLength) + kLength.size(), 12));
  }
}

std::string with_body(const std::string& head, const std::string& body) {
  return head + "Content-Length: " + std::to_string(body.size()) + "\r\n\r\n" + body;
}

}  // namespace corral::load
