#define _DEFAULT_SOURCE /* MAP_ANONYMOUS */

#include "run/isolate.h"

#include "base/pages.h"
#include "base/process.h"

#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

enum { MARGIN = 16 << 20 };

firth_status firth_share(firth_arena *arena, size_t size, void **memory, firth_error *error) {
    size_t page = (size_t)sysconf(_SC_PAGESIZE), usable = (size / page + 1) * page;
    char *start = firth_map_pages(arena, MARGIN + usable + MARGIN, PROT_NONE,
                                  MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (!start || mprotect(start + MARGIN, usable, PROT_READ | PROT_WRITE) != 0)
        return firth_fail_errno(error, NULL, "allocate an array");
    *memory = start + MARGIN + usable - size;
    return FIRTH_OK;
}

typedef struct outcome {
    bool has_returned;
    firth_status status;
    firth_error error;
} outcome;

static _Noreturn void be_child(const firth_isolated *task, outcome *result) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (task->is_quiet && !freopen("/dev/null", "w", stdout))
        result->status = firth_fail_errno(&result->error, "/dev/null", "open");
    else
        result->status = firth_with_arena(task->work, task->data, &result->error);
    result->has_returned = true;
    fflush(NULL);
    _exit(0);
}

firth_status firth_isolate(firth_arena *arena, const firth_isolated *task, firth_error *error) {
    void *shared;
    FIRTH_TRY(firth_share(arena, sizeof(outcome), &shared, error));
    outcome *result = shared;
    fflush(NULL);
    pid_t child = fork();
    if (child < 0) return firth_fail_errno(error, NULL, "start a process");
    if (child == 0) be_child(task, result);

    const char *ending;
    FIRTH_TRY(firth_wait(arena, child, &ending, error));
    if (!result->has_returned)
        return firth_fail(error, task->location, FIRTH_BAD_INPUT,
                          "%s did not return: it %s. Do the sizes and indices fit the arrays?",
                          task->name, ending ? ending : "exited with status 0");
    if (result->status != FIRTH_OK) *error = result->error;
    return result->status;
}
