#define _GNU_SOURCE /* fopencookie */

#include "contract.h"

#include "base/scratch_folder.h"

#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <unistd.h>

/* Time is the processor's, so a busy machine does not matter. Inputs have some KiB, and the bounds
 * leave room for the sanitizers. */
enum { TICKS_PER_SECOND = 100, MOST_SECONDS = 10, MOST_KIB = 1500 << 10 };

static char folder[PATH_MAX];
static FILE *watched;
static bool has_printed;
static volatile sig_atomic_t ticks_left, ticks_to_flag;
static int flag;

static void say(const char *text, size_t length) {
    if (write(STDERR_FILENO, text, length) < 0) abort();
}

void require(bool holds, const char *what) {
    static const char heading[] = "BREACH: ";
    if (holds) return;
    say(heading, sizeof heading - 1);
    say(what, strlen(what));
    say("\n", 1);
    abort();
}

static const char *fault_of_refusal(firth_status status, const firth_error *error) {
    const char *reason = error->message + error->reason_offset;
    if (status != FIRTH_BAD_INPUT && status != FIRTH_UNSUPPORTED) return "the wrong status";
    if (strncmp(error->message, folder, strlen(folder)) != 0) return "it names no file";
    if (!*reason) return "it gives no reason";
    for (const char *letter = error->message; *letter; letter++)
        if ((unsigned char)*letter < ' ' && strncmp(letter, "\n    ", 5) != 0)
            return "it holds a control character";
    return NULL;
}

bool is_accepted(firth_status status, const firth_error *error) {
    if (status == FIRTH_OK) return true;
    const char *fault = fault_of_refusal(status, error);
    if (!fault) return false;
    char report[2 * FIRTH_MESSAGE_SIZE];
    snprintf(report, sizeof report, "a bad refusal (%s): %s", fault, error->message);
    require(false, report);
    return false;
}

const char *scratch_path(firth_arena *arena, const char *name) {
    return firth_format(arena, "%s/%s", folder, name);
}

const char *saved_as(firth_arena *arena, const char *name, firth_bytes bytes) {
    const char *path = scratch_path(arena, name);
    remove(path); /* a file that is cut to nothing would be flushed to the disk */
    FILE *file = fopen(path, "wb");
    require(file && fwrite(bytes.start, 1, bytes.length, file) == bytes.length && !fclose(file),
            "the input cannot be saved");
    return path;
}

const int *raised_soon(void) {
    ticks_to_flag = 2;
    __atomic_store_n(&flag, 0, __ATOMIC_RELAXED);
    return &flag;
}

static void tick(int signal_number) {
    (void)signal_number;
    if (ticks_to_flag) __atomic_store_n(&flag, !--ticks_to_flag, __ATOMIC_RELAXED);
    if (ticks_left) require(--ticks_left, "it takes too long");
}

/* What is printed is passed on, since it may be the message of a failed assertion. */
static ssize_t notice(void *cookie, const char *text, size_t length) {
    (void)cookie;
    has_printed = true;
    say(text, length);
    return (ssize_t)length;
}

static void remove_folder(void) {
    firth_remove_tree(folder);
}

static void prepare(void) {
    const char *parent = getenv("TMPDIR");
    snprintf(folder, sizeof folder, "%s/firth-reader-XXXXXX", parent ? parent : "/tmp");
    require(mkdtemp(folder) && !atexit(remove_folder), "there is no scratch folder");
    watched = fopencookie(NULL, "w", (cookie_io_functions_t){.write = notice});
    require(watched && !setvbuf(watched, NULL, _IONBF, 0), "output cannot be watched");
    struct timeval period = {.tv_usec = 1000000 / TICKS_PER_SECOND};
    require(!sigaction(SIGPROF, &(struct sigaction){.sa_handler = tick, .sa_flags = SA_RESTART},
                       NULL) &&
                !setitimer(ITIMER_PROF, &(struct itimerval){period, period}, NULL),
            "there is no timer");
}

static firth_status work(firth_arena *arena, void *input, firth_error *error) {
    return try_input(arena, *(const firth_bytes *)input, error);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (!watched) prepare();
    FILE *out = stdout, *errors = stderr;
    stdout = stderr = watched;
    ticks_left = MOST_SECONDS * TICKS_PER_SECOND;
    firth_error error = {0};
    firth_status status = firth_with_arena(work, &(firth_bytes){(const char *)data, size}, &error);
    ticks_left = 0;
    stdout = out;
    stderr = errors;

    is_accepted(status, &error);
    require(!has_printed, "it prints");
    struct rusage usage;
    require(!getrusage(RUSAGE_SELF, &usage) && usage.ru_maxrss < MOST_KIB,
            "it takes too much memory");
    return 0;
}
