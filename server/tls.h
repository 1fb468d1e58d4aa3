#ifndef SERVER_TLS_H_
#define SERVER_TLS_H_

#include <string>

namespace graphopt {

// The contents of PEM files.
struct TlsOptions {
  std::string certificate;  // With its chain.
  std::string key;
  std::string client_authority;  // If set, each client needs a certificate that it has signed.
};

}  // namespace graphopt

#endif  // SERVER_TLS_H_
