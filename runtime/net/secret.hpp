#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace minimpi {

// A key that all the processes of a job hold, and nobody else.
using Secret = std::array<unsigned char, 32>;

// Up to 256 bytes, from the kernel.
void fill_randomly(std::span<unsigned char> bytes);
Secret random_secret();
// A new key for the purpose that `text` names, by HMAC-SHA-256. It shows nothing of the old one.
Secret derive_secret(const Secret& key, std::string_view text);
// Takes equally long wherever they differ.
bool same_secret(const Secret& left, const Secret& right);
// 64 bits that stand for the text, where nobody is out to forge them.
std::uint64_t digest_of(std::string_view text);

// As 64 hexadecimal digits.
std::string secret_to_text(const Secret& secret);
Secret secret_from_text(std::string_view text);

}  // namespace minimpi
