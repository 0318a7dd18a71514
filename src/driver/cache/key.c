#include "driver/cache/key.h"

#include <fcntl.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

enum { CHUNK_SIZE = 256 * 1024 };

static firth_key mix_hash(firth_key key, XXH128_hash_t added) {
    uint64_t both[] = {key.low, key.high, added.low64, added.high64};
    XXH128_hash_t mixed = XXH3_128bits(both, sizeof both);
    return (firth_key){mixed.low64, mixed.high64};
}

firth_key firth_mix_bytes(firth_key key, const void *bytes, size_t length) {
    return mix_hash(key, XXH3_128bits(bytes, length));
}

firth_key firth_mix(firth_key key, const char *string) {
    return firth_mix_bytes(key, string, strlen(string));
}

firth_key firth_mix_all(firth_key key, firth_strings strings) {
    key = firth_mix_bytes(key, &strings.count, sizeof strings.count);
    FIRTH_EACH (string, strings)
        key = firth_mix(key, *string);
    return key;
}

bool firth_mix_start(firth_key *key, int file, int64_t length) {
    XXH3_state_t *state = XXH3_createState();
    char *chunk = malloc(length < CHUNK_SIZE ? (size_t)length + 1 : CHUNK_SIZE);
    bool is_read = state && chunk && XXH3_128bits_reset(state) == XXH_OK;
    for (int64_t at = 0; is_read && at < length; at += CHUNK_SIZE) {
        size_t size = length - at < CHUNK_SIZE ? (size_t)(length - at) : CHUNK_SIZE;
        is_read = firth_read_at(file, chunk, size, at) &&
                  XXH3_128bits_update(state, chunk, size) == XXH_OK;
    }
    if (is_read) *key = mix_hash(*key, XXH3_128bits_digest(state));
    free(chunk);
    XXH3_freeState(state);
    return is_read;
}

firth_status firth_mix_file(firth_key *key, const char *path, firth_error *error) {
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0) return firth_fail_errno(error, path, "open");
    struct stat about;
    firth_status status = FIRTH_OK;
    if (fstat(file, &about) != 0 || !S_ISREG(about.st_mode))
        status =
            firth_fail(error, firth_in_file(path), FIRTH_BAD_INPUT, "it is not a regular file");
    else if (!firth_mix_start(key, file, about.st_size))
        status = firth_fail_errno(error, path, "read");
    close(file);
    return status;
}

/* The linker's name for the start of the program or library that holds this code. */
extern const ElfW(Ehdr) own_header __asm__("__ehdr_start") __attribute__((visibility("hidden")));

/* The notes of that file include its build ID, which is a hash of all of it. */
firth_key firth_key_of_build(void) {
    const char *start = (const char *)&own_header;
    __asm__("" : "+r"(start)); /* the compiler must not take the header for the whole object */
    const ElfW(Phdr) *segments = (const void *)(start + own_header.e_phoff);
    firth_key key = firth_mix((firth_key){0}, FIRTH_VERSION);
    for (int i = 0; i < own_header.e_phnum; i++)
        if (segments[i].p_type == PT_LOAD && !segments[i].p_offset) start -= segments[i].p_vaddr;
    for (int i = 0; i < own_header.e_phnum; i++)
        if (segments[i].p_type == PT_NOTE)
            key = firth_mix_bytes(key, start + segments[i].p_vaddr, segments[i].p_memsz);
    return key;
}
