/* Takes the place of the C library's allocator, to refuse one chosen allocation of the process. For
 * one file of a program, which defines _GNU_SOURCE. */
#ifndef FIRTH_TESTS_API_STARVING_H
#define FIRTH_TESTS_API_STARVING_H

#include <dlfcn.h>
#include <errno.h>
#include <execinfo.h>
#include <link.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Who asks for memory. isl asks so often that it is counted apart. */
typedef enum asker { FIRTH, ISL, COUNTED_ASKERS, JANSSON, SYSTEM, SPARED } asker;

/* Those that are spared cannot report a failure; docs/api.md says so. */
static const struct {
    const char *name;
    asker asker;
} libraries[] = {
    {"/libisl", ISL},     {"/libjansson", JANSSON}, {"/libc.so", SYSTEM}, {"/ld-linux", SPARED},
    {"/libasan", SYSTEM}, {"/libclang", SPARED},    {"/libLLVM", SPARED}, {"/libstdc++", SPARED},
    {"/libgmp", SPARED},  {"/libgomp", SPARED},
};

enum { MOST_SEGMENTS = 64, MOST_FRAMES = 24 };

static struct {
    struct {
        uintptr_t start, size;
        asker asker;
    } segments[MOST_SEGMENTS];
    int segment_count;

    atomic_bool is_counting;
    atomic_long counts[COUNTED_ASKERS];
    long doomed[COUNTED_ASKERS]; /* the allocation to refuse, from 1; or 0 */

    void *frames[MOST_FRAMES]; /* of the one that was refused */
    atomic_int frame_count;
} famine;

static int note_library(struct dl_phdr_info *library, size_t size, void *data) {
    (void)size, (void)data;
    for (size_t i = 0; i < sizeof libraries / sizeof *libraries; i++)
        for (int k = 0; strstr(library->dlpi_name, libraries[i].name) && k < library->dlpi_phnum;
             k++) {
            const ElfW(Phdr) *segment = &library->dlpi_phdr[k];
            if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_X)) continue;
            int at = famine.segment_count++;
            famine.segments[at].start = library->dlpi_addr + segment->p_vaddr;
            famine.segments[at].size = segment->p_memsz;
            famine.segments[at].asker = libraries[i].asker;
        }
    return 0;
}

/* The libraries that will ask must have been loaded. */
static void start_famine(asker who, long doomed) {
    backtrace(famine.frames, 1); /* its first call allocates */
    famine.segment_count = famine.frame_count = 0;
    dl_iterate_phdr(note_library, NULL);
    for (asker each = FIRTH; each < COUNTED_ASKERS; each++) {
        famine.counts[each] = 0;
        famine.doomed[each] = each == who ? doomed : 0;
    }
    famine.is_counting = true;
}

static asker owner_of(const void *code) {
    for (int i = 0; i < famine.segment_count; i++)
        if ((uintptr_t)code - famine.segments[i].start < famine.segments[i].size)
            return famine.segments[i].asker;
    return FIRTH;
}

/* The C library asks on behalf of whoever has called it. */
static asker find_asker(const void *caller) {
    if (owner_of(caller) != SYSTEM) return owner_of(caller);
    void *frames[MOST_FRAMES];
    int count = backtrace(frames, MOST_FRAMES), at = 0;
    while (at < count && frames[at] != caller)
        at++;
    while (at < count && owner_of(frames[at]) == SYSTEM)
        at++;
    return at < count ? owner_of(frames[at]) : SPARED;
}

/* isl reports a failure through its context, and so crashes if it has none yet. */
static bool makes_isl_context(int frame_count) {
    Dl_info about;
    for (int i = 0; i < frame_count; i++)
        if (dladdr(famine.frames[i], &about) && about.dli_sname &&
            strstr(about.dli_sname, "isl_ctx_alloc"))
            return true;
    return false;
}

/* The sanitizer allocates before it can check anything. */
#define UNCHECKED __attribute__((no_sanitize("address", "undefined")))

UNCHECKED static bool refuses(size_t size, const void *caller) {
    if (!famine.is_counting) return false;
    asker who = find_asker(caller);
    bool grows_a_token = size > 16 && !(size & (size - 1));
    if (who == JANSSON && !grows_a_token) who = FIRTH;
    if (who >= COUNTED_ASKERS || ++famine.counts[who] != famine.doomed[who]) return false;
    int frame_count = backtrace(famine.frames, MOST_FRAMES);
    if (makes_isl_context(frame_count)) return false;
    famine.frame_count = frame_count;
    errno = ENOMEM;
    return true;
}

#define REFUSES(size) refuses(size, __builtin_return_address(0))

#ifdef __SANITIZE_ADDRESS__
#define REAL(name) __interceptor_##name
#else
#define REAL(name) __libc_##name
#endif

/* NOLINTBEGIN(bugprone-reserved-identifier, readability-inconsistent-declaration-parameter-name) */
/* The losses of isl and libzip are stated in docs/api.md; an archive that Firth left open would
 * show as a file. The sanitizer no longer knows the loader's own memory, once that comes through
 * here. */
const char *__lsan_default_suppressions(void) {
    return "leak:libisl\nleak:libzip\nleak:ld-linux\n";
}

void *REAL(malloc)(size_t), *REAL(calloc)(size_t, size_t), *REAL(realloc)(void *, size_t),
    *REAL(memalign)(size_t, size_t);

UNCHECKED void *malloc(size_t size) {
    return REFUSES(size) ? NULL : REAL(malloc)(size);
}

UNCHECKED void *calloc(size_t count, size_t size) {
    return REFUSES(count * size) ? NULL : REAL(calloc)(count, size);
}

UNCHECKED void *realloc(void *memory, size_t size) {
    return size && REFUSES(size) ? NULL : REAL(realloc)(memory, size);
}

UNCHECKED void *aligned_alloc(size_t alignment, size_t size) {
    return REFUSES(size) ? NULL : REAL(memalign)(alignment, size);
}

UNCHECKED void *mmap(void *start, size_t size, int protection, int flags, int file, off_t offset) {
    if (REFUSES(size)) return MAP_FAILED;
    /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
    return (void *)syscall(SYS_mmap, start, size, protection, flags, file, offset);
}
/* NOLINTEND(bugprone-reserved-identifier, readability-inconsistent-declaration-parameter-name) */

#endif
