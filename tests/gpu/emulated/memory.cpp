// Device memory lies in one reservation, which can be read only while the device works. Each block
// ends near a page that never can.
#include "device.h"

#include <cstring>
#include <map>
#include <sys/mman.h>
#include <unistd.h>
#include <vector>

namespace {

enum { pinned = -1, managed = -2 };

struct Block {
    size_t bytes;
    unsigned long long id;
    int device; // or pinned, or managed
};

constexpr size_t reserved_bytes = size_t(1) << 38;
constexpr char unwritten = -1;
char *const reservation = (char *)mmap(nullptr, reserved_bytes, PROT_NONE,
                                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
const size_t page = getpagesize();
auto &blocks = *new std::map<char *, Block>;
unsigned long long last_id;
size_t used_bytes;

size_t rounded(size_t bytes, size_t unit) {
    return (bytes + unit - 1) / unit * unit;
}

size_t total_bytes() {
    return setting("EMULATED_MEMORY", 2L << 30);
}

char *first_page(char *start) {
    return start - (size_t)start % page;
}

const Block *block_around(const void *start, size_t bytes) {
    auto after = blocks.upper_bound((char *)start);
    if (after == blocks.begin()) return nullptr;
    const auto &[address, block] = *--after;
    if ((const char *)start >= address + block.bytes) return nullptr;
    REQUIRE((const char *)start + bytes <= address + block.bytes);
    return &block;
}

// The lowest gap, so that addresses come again, as a real driver's do.
char *find_pages(size_t bytes) {
    char *pages = reservation + reserved_bytes / 2;
    for (const auto &[address, block] : blocks) {
        if (block.device < 0) continue;
        if (pages + bytes + page <= first_page(address)) break;
        pages = address + rounded(block.bytes, 256) + page;
    }
    return pages;
}

void add_block(char *address, size_t bytes, int device) {
    blocks[address] = {bytes, ++last_id, device};
    add_to_count("live", 1);
}

size_t remove_block(char *address, bool is_pinned) {
    finish_all_streams();
    REQUIRE(blocks.count(address) && (blocks[address].device == pinned) == is_pinned);
    size_t bytes = blocks[address].bytes;
    blocks.erase(address);
    add_to_count("live", -1);
    return bytes;
}

unsigned long long id_of(const void *start, size_t bytes) {
    const Block *block = block_around(start, bytes);
    REQUIRE(block || !is_near_device_memory(start));
    return block ? block->id : 0;
}

} // namespace

bool is_near_device_memory(const void *address) {
    return address >= reservation && address < reservation + reserved_bytes;
}

bool is_device_memory(const void *start, size_t bytes) {
    const Block *block = block_around(start, bytes);
    return block && (block->device == current_device() || block->device == managed);
}

void expose_device_memory(bool is_exposed) {
    for (const auto &[address, block] : blocks) {
        if (block.device < 0) continue;
        for (size_t at = block.bytes; !is_exposed && at % 256; at++)
            if (address[at] != unwritten) broken_rule("memory", "no write past the end of a block");
        mprotect(first_page(address), rounded(block.bytes, page),
                 is_exposed ? PROT_READ | PROT_WRITE : PROT_NONE);
    }
}

CUresult cuMemAlloc(CUdeviceptr *address, size_t bytes) {
    CONTEXT_CALL();
    REQUIRE(bytes > 0 && reservation != MAP_FAILED);
    if (bytes > total_bytes() || used_bytes + bytes > total_bytes())
        return CUDA_ERROR_OUT_OF_MEMORY;
    size_t whole = rounded(bytes, page);
    char *pages = find_pages(whole), *start = pages + whole - rounded(bytes, 256);
    mprotect(pages, whole, PROT_READ | PROT_WRITE);
    memset(pages, unwritten, whole);
    mprotect(pages, whole, PROT_NONE);
    add_block(start, bytes, current_device());
    used_bytes += bytes;
    *address = (CUdeviceptr)start;
    return CUDA_SUCCESS;
}

CUresult cuMemFree(CUdeviceptr address) {
    COUNTED_CALL();
    REQUIRE(current_device() >= 0);
    size_t bytes = remove_block((char *)address, false);
    if (!is_near_device_memory((void *)address)) {
        free((void *)address);
        return CUDA_SUCCESS;
    }
    madvise(first_page((char *)address), rounded(bytes, page), MADV_DONTNEED);
    used_bytes -= bytes;
    return CUDA_SUCCESS;
}

CUresult cuMemAllocHost(void **memory, size_t bytes) {
    CONTEXT_CALL();
    REQUIRE(bytes > 0);
    if (!(*memory = aligned_alloc(page, rounded(bytes, page)))) return CUDA_ERROR_OUT_OF_MEMORY;
    add_block((char *)*memory, bytes, pinned);
    return CUDA_SUCCESS;
}

CUresult cuMemAllocManaged(CUdeviceptr *address, size_t bytes, unsigned) {
    CONTEXT_CALL();
    *address = (CUdeviceptr)aligned_alloc(page, rounded(bytes, page));
    add_block((char *)*address, bytes, managed);
    return CUDA_SUCCESS;
}

CUresult cuMemFreeHost(void *memory) {
    COUNTED_CALL();
    REQUIRE(current_device() >= 0);
    remove_block((char *)memory, true);
    free(memory);
    return CUDA_SUCCESS;
}

CUresult cuMemGetAddressRange(CUdeviceptr *start, size_t *bytes, CUdeviceptr address) {
    CONTEXT_CALL();
    REQUIRE(!start && blocks.count((char *)address));
    *bytes = blocks[(char *)address].bytes;
    return CUDA_SUCCESS;
}

CUresult cuMemGetInfo(size_t *spare, size_t *total) {
    COUNTED_CALL();
    *total = total_bytes();
    *spare = *total - used_bytes;
    return CUDA_SUCCESS;
}

CUresult cuPointerGetAttributes(unsigned count, CUpointer_attribute *attributes, void **answers,
                                CUdeviceptr address) {
    COUNTED_CALL();
    const Block *block = block_around((void *)address, 1);
    for (unsigned i = 0; i < count; i++) {
        switch (attributes[i]) {
        case CU_POINTER_ATTRIBUTE_MEMORY_TYPE:
            *(unsigned *)answers[i] = !block              ? 0
                                      : block->device == pinned ? CU_MEMORYTYPE_HOST
                                                          : CU_MEMORYTYPE_DEVICE;
            break;
        case CU_POINTER_ATTRIBUTE_IS_MANAGED:
            *(unsigned *)answers[i] = block && block->device == managed;
            break;
        case CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL:
            *(int *)answers[i] = block ? std::max(block->device, 0) : CU_DEVICE_INVALID;
            break;
        case CU_POINTER_ATTRIBUTE_BUFFER_ID:
            *(unsigned long long *)answers[i] = block ? block->id : 0;
            break;
        default: broken_rule(__func__, "an attribute that it knows");
        }
    }
    return CUDA_SUCCESS;
}

// Even pageable memory is copied only when the stream gets there, which the documentation allows.
CUresult cuMemcpyAsync(CUdeviceptr target, CUdeviceptr source, size_t bytes, CUstream stream) {
    CONTEXT_CALL();
    char *to = (char *)target, *from = (char *)source;
    unsigned long long to_id = id_of(to, bytes), from_id = id_of(from, bytes);
    REQUIRE(to + bytes <= from || from + bytes <= to);
    REQUIRE((to_id && from_id) || !is_captured(stream));
    enqueue(stream, [=] {
        if (id_of(to, bytes) != to_id || id_of(from, bytes) != from_id)
            broken_rule("cuMemcpyAsync", "memory that lives as long as the copy");
        memcpy(to, from, bytes);
    });
    return CUDA_SUCCESS;
}
