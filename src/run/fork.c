#define _GNU_SOURCE /* gettid, MADV_WIPEONFORK */

#include "run/fork.h"

#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* In /proc/self/stat, the flags are the seventh field after the program's name. */
enum { FLAGS_FIELD = 7, FORKED_WITHOUT_EXEC = 0x40 };

/* The fork may have come before Firth was loaded, so the kernel is asked. */
static bool is_original_process(void) {
    char line[256] = "";
    int file = open("/proc/self/stat", O_RDONLY | O_CLOEXEC);
    if (file < 0) return false;
    const char *field = read(file, line, sizeof line - 1) > 0 ? strrchr(line, ')') : NULL;
    close(file);
    for (int i = 0; field && i < FLAGS_FIELD; i++)
        field = strchr(field + 1, ' ');
    return field && !(strtoul(field, NULL, 10) & FORKED_WITHOUT_EXEC);
}

firth_status firth_map_unforked(size_t size, void **memory, firth_error *error) {
    *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (*memory != MAP_FAILED && madvise(*memory, size, MADV_WIPEONFORK) == 0) return FIRTH_OK;
    firth_status status = firth_fail_errno(error, NULL, "map a page");
    if (*memory != MAP_FAILED) munmap(*memory, size);
    return status;
}

void firth_unmap_unforked(void *memory, size_t size) {
    munmap(memory, size);
}

static void unmap_state(void *state) {
    firth_unmap_unforked(state, sizeof(firth_process_state));
}

firth_status firth_watch_process(firth_arena *arena, firth_process_state **state,
                                 firth_error *error) {
    FIRTH_TRY(firth_map_unforked(sizeof **state, (void **)state, error));
    firth_defer(arena, unmap_state, *state);
    **state = (firth_process_state){PTHREAD_MUTEX_INITIALIZER, is_original_process()};
    return FIRTH_OK;
}

bool firth_is_first_thread(void) {
    return gettid() == getpid();
}

typedef struct task {
    firth_status (*work)(void *);
    void *data;
    firth_status status;
} task;

static void *perform(void *data) {
    task *t = data;
    t->status = t->work(t->data);
    return NULL;
}

firth_status firth_on_new_thread(firth_status (*work)(void *), void *data, firth_error *error) {
    task t = {work, data, FIRTH_OK};
    pthread_t thread;
    if (pthread_create(&thread, NULL, perform, &t) != 0) return firth_fail_thread(error);
    pthread_join(thread, NULL);
    return t.status;
}
