#define _GNU_SOURCE /* F_SETPIPE_SZ */

#include "run/pipes/inlet.h"

#include "arrays/npy.h"
#include "run/network/tokens.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { RAW = -1, CHUNK = 1 << 16, PIPE_SIZE = 1 << 20 };

#define REFUSE(error, inlet, ...)                                                                  \
    firth_fail(error, firth_in_file((inlet)->source), FIRTH_BAD_INPUT, __VA_ARGS__)

static int64_t least(int64_t a, int64_t b) {
    return a < b ? a : b;
}

/* Bytes */

/* A FIFO that no writer has opened yet reads as if it had ended, but does not poll so. */
static firth_status read_file(firth_inlet *in, char *bytes, int64_t most, int64_t *got,
                              firth_error *error) {
    *got = 0;
    if (in->is_exhausted) return FIRTH_OK;
    if (in->is_pipe && poll(&(struct pollfd){in->file, POLLIN, 0}, 1, 0) <= 0) return FIRTH_OK;
    ssize_t count = read(in->file, bytes, (size_t)most);
    if (count < 0 && errno != EAGAIN && errno != EINTR)
        return firth_fail_errno(error, in->source, "read");
    in->is_exhausted = !count;
    *got = count < 0 ? 0 : count;
    return FIRTH_OK;
}

static firth_status read_bytes(firth_inlet *in, char *bytes, int64_t most, int64_t *got,
                               firth_error *error) {
    if (!in->spool_end) return read_file(in, bytes, most, got, error);
    *got = least(most, in->spool_end - in->spool_start);
    if (!firth_read_at(fileno(in->spool), bytes, (size_t)*got, in->spool_start))
        return firth_fail_errno(error, in->source, "read back its temporary file");
    in->spool_start += *got;
    if (in->spool_start == in->spool_end) in->spool_start = in->spool_end = 0;
    return FIRTH_OK;
}

static bool is_drained(const firth_inlet *in) {
    return in->is_exhausted && !in->spool_end;
}

static void close_spool(void *spool) {
    fclose(spool);
}

firth_status firth_spool(firth_arena *arena, firth_inlet *in, int64_t *bytes, firth_error *error) {
    char chunk[CHUNK];
    FIRTH_TRY(read_file(in, chunk, sizeof chunk, bytes, error));
    if (!*bytes) return FIRTH_OK;
    if (!in->spool && (in->spool = tmpfile())) firth_defer(arena, close_spool, in->spool);
    if (!in->spool || !firth_write_at(fileno(in->spool), chunk, (size_t)*bytes, in->spool_end))
        return firth_fail_errno(error, in->source, "keep what came early in a temporary file");
    in->spool_end += *bytes;
    return FIRTH_OK;
}

firth_status firth_await_inlets(firth_arena *arena, const firth_inlet *inlets,
                                const bool *is_chosen, int count, int milliseconds,
                                firth_error *error) {
    struct pollfd *pipes = FIRTH_NEW_ARRAY(arena, struct pollfd, count);
    for (int i = 0; i < count; i++)
        pipes[i] = (struct pollfd){is_chosen[i] ? inlets[i].file : -1, POLLIN, 0};
    if (poll(pipes, (nfds_t)count, milliseconds) >= 0 || errno == EINTR) return FIRTH_OK;
    return firth_fail_errno(error, NULL, "wait for the inputs");
}

/* Headers */

static firth_status read_start(firth_inlet *in, bool *is_whole, firth_error *error) {
    char chunk[256];
    for (int64_t got = 1; got;) {
        size_t lacking = firth_npy_header_lacks((firth_bytes){in->header.bytes, in->header.length});
        *is_whole = !lacking;
        if (*is_whole) return FIRTH_OK;
        FIRTH_TRY(read_bytes(in, chunk, least((int64_t)lacking, sizeof chunk), &got, error));
        firth_append(&in->header, chunk, (size_t)got);
    }
    *is_whole = is_drained(in);
    return FIRTH_OK;
}

static firth_status begin_array(firth_inlet *in, firth_bytes start, bool *is_transposed,
                                firth_error *error) {
    if (!firth_starts_as_npy(start) && in->arrays)
        return REFUSE(error, in, "there are extra bytes after the array");
    if (!firth_starts_as_npy(start) && start.length && !in->is_pipe &&
        strcmp(firth_extension(in->source), ".npy") != 0)
        return REFUSE(error, in,
                      "this is not a .npy file, and a file of raw tokens ends in .raw or .bin");
    firth_npy_header header;
    int64_t count;
    FIRTH_TRY(firth_parse_npy_start(in->scratch, in->source, start, &header, error));
    firth_array array = {header.type, header.shape, NULL, header.half};
    FIRTH_TRY(firth_count_tokens(in->label, &array, in->source, &count, error));
    in->due = (int64_t)firth_array_size(&array);
    in->is_big_endian = header.is_big_endian;
    in->arrays++;
    *is_transposed = header.is_fortran_order && header.shape.rank > 1;
    return FIRTH_OK;
}

static void reserve(firth_arena *arena, firth_inlet *in, int64_t size) {
    char *old = in->buffer;
    if (size > in->capacity) {
        in->capacity = size > 2 * in->capacity ? size : 2 * in->capacity;
        in->buffer = firth_allocate(arena, (size_t)in->capacity, 1);
    }
    if (in->end > in->start) memmove(in->buffer, old + in->start, (size_t)(in->end - in->start));
    in->end -= in->start;
    in->start = 0;
}

/* Goes as far as the bytes that have come allow. */
static firth_status read_header(firth_arena *arena, firth_inlet *in, bool *is_transposed,
                                firth_error *error) {
    bool is_whole;
    *is_transposed = false;
    FIRTH_TRY(read_start(in, &is_whole, error));
    firth_bytes start = {firth_string(&in->header), in->header.length};
    if (!is_whole || (in->arrays && !start.length)) return FIRTH_OK;
    if (in->may_be_raw && !in->arrays && !firth_starts_as_npy(start)) {
        reserve(arena, in, (int64_t)start.length + 1);
        memcpy(in->buffer, start.start, start.length);
        in->end = (int64_t)start.length;
        in->due = RAW;
    } else {
        FIRTH_TRY(begin_array(in, start, is_transposed, error));
    }
    firth_release(in->scratch);
    in->header = (firth_text){.arena = in->scratch};
    return FIRTH_OK;
}

/* Opening */

firth_status firth_inlet_over(const firth_label *label, const firth_found_array *found,
                              firth_inlet *in, firth_error *error) {
    int64_t count;
    FIRTH_TRY(firth_count_tokens(label, &found->array, found->source, &count, error));
    *in = (firth_inlet){label,
                        found->source,
                        .file = -1,
                        .is_exhausted = true,
                        .due = RAW,
                        .buffer = found->array.elements,
                        .end = (int64_t)firth_array_size(&found->array)};
    return FIRTH_OK;
}

static firth_status fail_inside_token(const firth_inlet *in, int64_t bytes, firth_error *error) {
    return REFUSE(error, in,
                  "the input %s ends inside a token: %s takes %" PRId64 " bytes, and %" PRId64
                  " are left",
                  in->label->name, in->label->type, firth_token_size(&in->label->form), bytes);
}

static firth_status check_size(const firth_inlet *in, int64_t size, firth_error *error) {
    int64_t rest = size - lseek(in->file, 0, SEEK_CUR) + in->end;
    int64_t odd = rest % firth_token_size(&in->label->form);
    if (in->may_be_text && in->due == RAW) return FIRTH_OK; /* that would be the better message */
    if (in->due == RAW) return odd ? fail_inside_token(in, odd, error) : FIRTH_OK;
    if (rest == in->due) return FIRTH_OK;
    return REFUSE(error, in, "%s: the data needs %" PRId64 " bytes, and %" PRId64 " are there",
                  rest < in->due ? "the file is cut off" : "there are extra bytes", in->due, rest);
}

static firth_status fail_order(const firth_inlet *in, firth_error *error) {
    return firth_fail(
        error, firth_in_file(in->source), FIRTH_UNSUPPORTED,
        "an array in Fortran order cannot flow; name its file, or save it in C order");
}

static firth_status inspect_file(firth_arena *arena, firth_inlet *in, int64_t size,
                                 firth_error *error) {
    bool is_transposed;
    FIRTH_TRY(read_header(arena, in, &is_transposed, error));
    if (!is_transposed) return check_size(in, size, error);
    if (in->file == STDIN_FILENO) return fail_order(in, error);
    firth_found_array found = {.source = in->source};
    FIRTH_TRY(firth_read_exact_npy(arena, in->source, &found.array, error));
    return firth_inlet_over(in->label, &found, in, error);
}

static void close_file(void *file) {
    close(*(int *)file);
}

bool firth_is_raw_name(const char *path) {
    return strcmp(firth_extension(path), ".raw") == 0 || strcmp(firth_extension(path), ".bin") == 0;
}

firth_status firth_open_inlet(firth_arena *arena, const firth_label *label, const char *path,
                              firth_inlet *in, firth_error *error) {
    bool is_standard = strcmp(path, "-") == 0 || strcmp(path, "/dev/stdin") == 0;
    *in = (firth_inlet){label, is_standard ? "standard input" : path, STDIN_FILENO,
                        .scratch = firth_child_arena(arena)};
    in->header.arena = in->scratch;
    int *file = FIRTH_NEW(arena, int);
    if (!is_standard) in->file = *file = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    struct stat about;
    if (in->file >= 0 && !is_standard) firth_defer(arena, close_file, file);
    if (in->file < 0 || fstat(in->file, &about) != 0)
        return firth_fail_errno(error, in->source, "open");

    in->is_pipe = !S_ISREG(about.st_mode) && !S_ISDIR(about.st_mode);
    in->may_be_raw = is_standard || firth_is_raw_name(path) ||
                     (in->is_pipe && strcmp(firth_extension(path), ".npy") != 0);
    in->may_be_text =
        in->may_be_raw && !firth_is_raw_name(path) && firth_type_size(label->form.type) > 1;
    if (!in->is_pipe) return inspect_file(arena, in, about.st_size, error);
    fcntl(in->file, F_SETPIPE_SZ, PIPE_SIZE); /* for larger pieces, if it is allowed */
    return FIRTH_OK;
}

/* Tokens */

static firth_status fill(firth_arena *arena, firth_inlet *in, int64_t wanted, firth_error *error) {
    bool is_transposed = false;
    for (int64_t seen = -1; !in->due && in->start == in->end && seen < in->arrays;) {
        seen = in->arrays;
        FIRTH_TRY(read_header(arena, in, &is_transposed, error));
    }
    if (is_transposed) return fail_order(in, error);
    reserve(arena, in, wanted);
    for (int64_t got = 1; got && in->due && in->end < wanted;) {
        int64_t most = in->due == RAW ? wanted - in->end : least(wanted - in->end, in->due);
        FIRTH_TRY(read_bytes(in, in->buffer + in->end, most, &got, error));
        in->end += got;
        if (in->due != RAW) in->due -= got;
    }
    return FIRTH_OK;
}

static firth_status refuse_other_formats(firth_inlet *in, int64_t taken, firth_error *error) {
    if (!in->may_be_text || in->due != RAW) return FIRTH_OK;
    int64_t held = in->end - in->start;
    bool is_last = is_drained(in) && held - taken < firth_token_size(&in->label->form);
    firth_bytes piece = {in->buffer + in->start, (size_t)(is_last ? held : taken)};
    bool is_text = firth_turns_out_text(&in->signs, piece, is_last);
    const char *format = firth_signed_format(&in->signs);
    if (format)
        return REFUSE(error, in, "this is %s, but a pipe holds raw tokens or .npy; decode it first",
                      format);
    if (!is_text) return FIRTH_OK;
    return REFUSE(error, in,
                  "this is text, but a pipe holds raw tokens or .npy; give %s=FILE.csv, or name "
                  "its columns, as in %s=%s:1. Tokens that only look like text pass through a "
                  "link or FIFO whose name ends in .raw",
                  in->label->name, in->label->name,
                  in->file == STDIN_FILENO ? "/dev/stdin" : in->source);
}

/* The whole tokens before a fault are given first. */
firth_status firth_take_tokens(firth_arena *arena, firth_inlet *in, int64_t most,
                               firth_net_exchange *piece, firth_error *error) {
    int64_t size = firth_token_size(&in->label->form);
    if (in->file >= 0) FIRTH_TRY(fill(arena, in, most * size, error));
    int64_t count = least(most, (in->end - in->start) / size);
    FIRTH_TRY(refuse_other_formats(in, count * size, error));
    firth_array array =
        firth_array_of_tokens(&in->label->form, count, count ? in->buffer + in->start : NULL);
    if (in->is_big_endian) firth_swap_bytes(&array);
    firth_normalise_bools(&array);
    in->start += count * size;
    in->has_ended = is_drained(in) && in->start == in->end && in->due <= 0;
    *piece = (firth_net_exchange){array.elements, count, .is_last = in->has_ended};
    if (count || in->has_ended || !is_drained(in)) return FIRTH_OK;
    if (in->due == RAW) return fail_inside_token(in, in->end - in->start, error);
    return REFUSE(error, in, "the array is cut off: %" PRId64 " more bytes were due", in->due);
}
