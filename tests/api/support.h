/* What the tests of the C API share. run.py writes the sources that they load. */
#ifndef FIRTH_TESTS_API_SUPPORT_H
#define FIRTH_TESTS_API_SUPPORT_H

#include <firth.h>

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmocka.h>

#define assert_ok(call) assert_int_equal(call, FIRTH_OK)
#define assert_refused(call) assert_int_equal(call, FIRTH_BAD_INPUT)
#define assert_floats(got, ...)                                                                    \
    assert_memory_equal(got, ((float[]){__VA_ARGS__}), sizeof((float[]){__VA_ARGS__}))

static const float some[] = {1, -2, 3, -4};
static const int64_t three_trips = 3, endless_trips = INT64_MAX;

static inline firth_data row(const float *elements, int64_t length) {
    return (firth_data){FIRTH_FLOAT32, 1, {length}, .elements = (void *)elements};
}

static inline firth_data integer(const int64_t *value) {
    return (firth_data){FIRTH_INT64, .elements = (void *)value};
}

static inline void assert_mentions(const firth_error *error, const char *phrase) {
    if (!strstr(error->message, phrase)) fail_msg("no '%s' in: %s", phrase, error->message);
}

/* On one thread, unless the config says otherwise. */
static inline firth_module *load(const char *source, firth_config config) {
    config.sources = &source;
    config.source_count = 1;
    if (!config.threads) config.threads = 1;
    firth_module *module;
    firth_error error;
    firth_status status = firth_open_module(&config, &module, &error);
    if (status == FIRTH_UNSUPPORTED && strstr(source, ".c")) skip(); /* built without libclang */
    if (status != FIRTH_OK) fail_msg("%s", error.message);
    return module;
}

static inline firth_stream *open_stream(void) {
    firth_stream *stream;
    assert_ok(firth_open_stream(&stream, NULL));
    return stream;
}

static inline firth_signal *open_signal(void) {
    firth_signal *signal;
    assert_ok(firth_open_signal(&signal, NULL));
    return signal;
}

static inline void assert_holds_in_child(bool (*holds)(void *), void *data) {
    pid_t child = fork();
    if (!child) _exit(!holds(data));
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
}

#endif
