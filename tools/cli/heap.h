#ifndef TOOLS_CLI_HEAP_H_
#define TOOLS_CLI_HEAP_H_

#include <cstddef>

namespace graphopt {

// For a command that ends soon. From now on the heap keeps what is freed, and so many bytes of it
// are made ready at once, which costs far less than a page fault for each of their pages.
void PrepareHeap(size_t bytes);

}  // namespace graphopt

#endif  // TOOLS_CLI_HEAP_H_
