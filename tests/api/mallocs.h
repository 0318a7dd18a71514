/* Counts every allocation of the process. For one file of a program. */
#ifndef FIRTH_TESTS_API_MALLOCS_H
#define FIRTH_TESTS_API_MALLOCS_H

#include <stdlib.h>

static _Atomic long mallocs;

#ifdef __SANITIZE_ADDRESS__
/* NOLINTNEXTLINE(bugprone-reserved-identifier) */
int __sanitizer_install_malloc_and_free_hooks(void (*)(const volatile void *, size_t),
                                              void (*)(const volatile void *));

static void note_malloc(const volatile void *memory, size_t size) {
    (void)memory, (void)size;
    mallocs++;
}

static void note_free(const volatile void *memory) {
    (void)memory;
}

__attribute__((constructor)) static void start_counting(void) {
    __sanitizer_install_malloc_and_free_hooks(note_malloc, note_free);
}
#else
/* NOLINTBEGIN(bugprone-reserved-identifier, readability-inconsistent-declaration-parameter-name) */
void *__libc_malloc(size_t), *__libc_calloc(size_t, size_t), *__libc_realloc(void *, size_t),
    *__libc_memalign(size_t, size_t);

void *malloc(size_t size) {
    mallocs++;
    return __libc_malloc(size);
}

void *calloc(size_t count, size_t size) {
    mallocs++;
    return __libc_calloc(count, size);
}

void *realloc(void *memory, size_t size) {
    mallocs++;
    return __libc_realloc(memory, size);
}

void *aligned_alloc(size_t alignment, size_t size) {
    mallocs++;
    return __libc_memalign(alignment, size);
}
/* NOLINTEND(bugprone-reserved-identifier, readability-inconsistent-declaration-parameter-name) */
#endif

#endif
