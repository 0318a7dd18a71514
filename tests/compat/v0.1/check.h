/* What the programs of release 0.1 share. They are both C11 and C++11, and run beside a copy of
 * the folder `sources`. Never edit them: they stand for programs that users have written. */
#ifndef COMPAT_CHECK_H
#define COMPAT_CHECK_H

#include <firth.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static firth_error error;

static inline void check(bool holds, const char *file, int number, const char *text) {
    if (holds) return;
    fprintf(stderr, "%s:%d: failed: %s\nthe last error: %s\n", file, number, text, error.message);
    exit(1);
}

#define CHECK(condition) check(condition, __FILE__, __LINE__, #condition)
#define OK(call) CHECK((call) == FIRTH_OK)
#define CLEAR(variable) memset(&(variable), 0, sizeof(variable))

/* A matrix, or a vector if there are no columns. */
static inline firth_data floats(const float *elements, int64_t rows, int64_t columns) {
    firth_data data;
    CLEAR(data);
    data.dtype = FIRTH_FLOAT32;
    data.rank = columns ? 2 : 1;
    data.shape[0] = rows;
    data.shape[1] = columns;
    data.elements = (void *)elements;
    return data;
}

static inline float float_at(const firth_data *data, int index) {
    CHECK(data->dtype == FIRTH_FLOAT32);
    return ((const float *)data->elements)[index];
}

static inline bool is_near(double actual, double expected) {
    return actual - expected < 1e-5 && expected - actual < 1e-5;
}

static inline firth_config config_for(const char *const *source) {
    firth_config config;
    CLEAR(config);
    config.sources = source;
    config.source_count = 1;
    config.threads = 1;
    return config;
}

/* y = h + b, where h = x W. x has the shape (n, 2), W is a column that holds 2 and 3, and b is 1.
 */
static const char *const line = "line.onnx";

static inline firth_module *open_line(void) {
    firth_config config = config_for(&line);
    firth_module *module;
    OK(firth_open_module(&config, &module, &error));
    return module;
}

#endif
