#pragma once

#include <openssl/err.h>
#include <openssl/ssl.h>

namespace minimpi {

// The functions of OpenSSL's libssl. Loading it takes milliseconds, so only a process that encrypts
// does it. It then stays for good, since the program may use it too.
class OpenSsl {
 public:
  // Loads it on the first call. Throws Fault::system if it cannot.
  static const OpenSsl& get();

 private:
  OpenSsl();
  void* find(const char* name) const;

  void* handle_;

 public:
#define MINIMPI_OPENSSL_FUNCTION(name) \
  decltype(&::name) const name = reinterpret_cast<decltype(&::name)>(find(#name))
  MINIMPI_OPENSSL_FUNCTION(OPENSSL_init_ssl);
  MINIMPI_OPENSSL_FUNCTION(ERR_clear_error);
  MINIMPI_OPENSSL_FUNCTION(BIO_meth_new);
  MINIMPI_OPENSSL_FUNCTION(BIO_meth_set_read);
  MINIMPI_OPENSSL_FUNCTION(BIO_meth_set_write);
  MINIMPI_OPENSSL_FUNCTION(BIO_meth_set_ctrl);
  MINIMPI_OPENSSL_FUNCTION(BIO_new);
  MINIMPI_OPENSSL_FUNCTION(BIO_set_data);
  MINIMPI_OPENSSL_FUNCTION(BIO_get_data);
  MINIMPI_OPENSSL_FUNCTION(BIO_set_flags);
  MINIMPI_OPENSSL_FUNCTION(TLS_method);
  MINIMPI_OPENSSL_FUNCTION(SSL_CTX_new);
  MINIMPI_OPENSSL_FUNCTION(SSL_CTX_ctrl);
  MINIMPI_OPENSSL_FUNCTION(SSL_CTX_clear_options);
  MINIMPI_OPENSSL_FUNCTION(SSL_CTX_set_ciphersuites);
  MINIMPI_OPENSSL_FUNCTION(SSL_CTX_set_num_tickets);
  MINIMPI_OPENSSL_FUNCTION(SSL_CTX_set_psk_use_session_callback);
  MINIMPI_OPENSSL_FUNCTION(SSL_CTX_set_psk_find_session_callback);
  MINIMPI_OPENSSL_FUNCTION(SSL_CIPHER_find);
  MINIMPI_OPENSSL_FUNCTION(SSL_SESSION_new);
  MINIMPI_OPENSSL_FUNCTION(SSL_SESSION_set1_master_key);
  MINIMPI_OPENSSL_FUNCTION(SSL_SESSION_set_cipher);
  MINIMPI_OPENSSL_FUNCTION(SSL_SESSION_set_protocol_version);
  MINIMPI_OPENSSL_FUNCTION(SSL_new);
  MINIMPI_OPENSSL_FUNCTION(SSL_free);
  MINIMPI_OPENSSL_FUNCTION(SSL_set_bio);
  MINIMPI_OPENSSL_FUNCTION(SSL_get_rbio);
  MINIMPI_OPENSSL_FUNCTION(SSL_set_verify);
  MINIMPI_OPENSSL_FUNCTION(SSL_set_connect_state);
  MINIMPI_OPENSSL_FUNCTION(SSL_set_accept_state);
  MINIMPI_OPENSSL_FUNCTION(SSL_do_handshake);
  MINIMPI_OPENSSL_FUNCTION(SSL_read);
  MINIMPI_OPENSSL_FUNCTION(SSL_pending);
  MINIMPI_OPENSSL_FUNCTION(SSL_write);
  MINIMPI_OPENSSL_FUNCTION(SSL_key_update);
#undef MINIMPI_OPENSSL_FUNCTION
};

}  // namespace minimpi
