// What compiled kernels and the driver agree on.
#pragma once

namespace emulated {

struct Triple {
    unsigned x, y, z;
};

struct Thread {
    Triple index, block, block_size, grid_size;
    void (*wait_for_block)(Thread *self, int line);
};

struct Parameter {
    int bytes; // 0 after the last
    bool is_address;
};

struct Kernel {
    const char *name;
    const void *symbol;
    int most_threads;
    const Parameter *parameters;
    void (*run)(const void *symbol, Thread *self, const unsigned long *arguments);
    const Kernel *next;
};

} // namespace emulated
