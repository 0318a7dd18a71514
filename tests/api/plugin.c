/* A shared object that holds the library, for hosts_test.c to open and close. */
#include <firth.h>

/* Negates the numbers on a stream and on two of OpenMP's threads, and then on the caller's. */
firth_status negate_twice(const firth_data *x, firth_data *y, firth_data *z) {
    const char *source = "negate.onnx";
    firth_module *module;
    firth_stream *stream = NULL;
    firth_status status = firth_open_module(
        &(firth_config){.sources = &source, .source_count = 1, .threads = 2}, &module, NULL);
    if (status == FIRTH_OK) status = firth_open_stream(&stream, NULL);
    if (status == FIRTH_OK) status = firth_queue_run(stream, module, x, y, NULL, NULL, NULL);
    if (status == FIRTH_OK) status = firth_wait_for_stream(stream, FIRTH_FOREVER, NULL);
    if (status == FIRTH_OK) status = firth_run(module, y, z, NULL);
    firth_close_stream(stream, NULL);
    firth_close_module(module);
    return status;
}
