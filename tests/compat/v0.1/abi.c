/* The binary interface of release 0.1, on 64-bit processors. Never edit it: a program that was
 * linked to that release relies on all of it. A struct without a size here may grow at its end. */
#include <firth.h>

#include <assert.h>

#define SIZE(type, size) static_assert(sizeof(type) == (size), #type)
#define VALUE(constant, value) static_assert((constant) == (value), #constant)
#define FIELD(type, field, offset, size)                                                           \
    static_assert(offsetof(type, field) == (offset) && sizeof(((type *)0)->field) == (size), #field)

/* NOLINTBEGIN(bugprone-sizeof-expression, readability-redundant-declaration) */

/* Structs */

SIZE(firth_error, 4160);
FIELD(firth_error, message, 0, 4096);
FIELD(firth_error, reason_offset, 4096, 4);

SIZE(firth_data, 128);
FIELD(firth_data, dtype, 0, 4);
FIELD(firth_data, rank, 4, 4);
FIELD(firth_data, shape, 8, 64);
FIELD(firth_data, elements, 72, 8);
FIELD(firth_data, device, 80, 4);
FIELD(firth_data, is_allocated, 84, 1);
FIELD(firth_data, release, 88, 8);
FIELD(firth_data, release_data, 96, 8);

SIZE(firth_size, 16);
FIELD(firth_size, name, 0, 8);
FIELD(firth_size, value, 8, 8);

SIZE(firth_progress, 16);
FIELD(firth_progress, report, 0, 8);
FIELD(firth_progress, data, 8, 8);

SIZE(firth_allocator, 24);
FIELD(firth_allocator, allocate, 0, 8);
FIELD(firth_allocator, release, 8, 8);
FIELD(firth_allocator, data, 16, 8);

SIZE(firth_config, 552);
FIELD(firth_config, sources, 0, 8);
FIELD(firth_config, source_count, 8, 4);
FIELD(firth_config, model, 16, 8);
FIELD(firth_config, model_size, 24, 8);
FIELD(firth_config, includes, 32, 8);
FIELD(firth_config, include_count, 40, 4);
FIELD(firth_config, defines, 48, 8);
FIELD(firth_config, define_count, 56, 4);
FIELD(firth_config, entry, 64, 8);
FIELD(firth_config, only, 72, 8);
FIELD(firth_config, only_count, 80, 4);
FIELD(firth_config, given, 88, 8);
FIELD(firth_config, given_count, 96, 4);
FIELD(firth_config, vjp, 104, 8);
FIELD(firth_config, vjp_count, 112, 4);
FIELD(firth_config, jvp, 120, 8);
FIELD(firth_config, jvp_count, 128, 4);
FIELD(firth_config, jacobian, 136, 8);
FIELD(firth_config, jacobian_count, 144, 4);
FIELD(firth_config, extents, 152, 8);
FIELD(firth_config, extent_count, 160, 4);
FIELD(firth_config, tape_budget, 168, 8);
FIELD(firth_config, queues, 176, 1);
FIELD(firth_config, capacity, 184, 8);
FIELD(firth_config, tokens, 192, 8);
FIELD(firth_config, target, 200, 4);
FIELD(firth_config, cpu, 208, 8);
FIELD(firth_config, sizes, 216, 8);
FIELD(firth_config, size_count, 224, 4);
FIELD(firth_config, schedule, 232, 8);
FIELD(firth_config, threads, 240, 4);
FIELD(firth_config, streams, 244, 4);
FIELD(firth_config, exact, 248, 1);
FIELD(firth_config, tf32, 249, 1);
FIELD(firth_config, progress, 256, 16);
FIELD(firth_config, allocator, 272, 24);

FIELD(firth_port_info, name, 0, 8);
FIELD(firth_port_info, dtype, 8, 4);
FIELD(firth_port_info, rank, 12, 4);
FIELD(firth_port_info, shape, 16, 64);
FIELD(firth_port_info, labels, 80, 64);
FIELD(firth_port_info, index, 144, 4);
FIELD(firth_port_info, is_optional, 148, 1);
FIELD(firth_port_info, is_unused, 149, 1);
FIELD(firth_port_info, is_written, 150, 1);
FIELD(firth_port_info, is_table, 151, 1);
FIELD(firth_port_info, is_endless, 152, 1);
FIELD(firth_port_info, round, 160, 8);
FIELD(firth_port_info, of, 168, 8);
FIELD(firth_port_info, initial, 176, 8);

FIELD(firth_row, number, 0, 8);
FIELD(firth_row, epoch, 8, 8);
FIELD(firth_row, evaluation, 16, 1);
FIELD(firth_row, key, 24, 8);

SIZE(firth_column_info, 176);
FIELD(firth_column_info, name, 0, 8);
FIELD(firth_column_info, dtype, 8, 4);
FIELD(firth_column_info, rank, 12, 4);
FIELD(firth_column_info, shape, 16, 64);
FIELD(firth_column_info, classes, 80, 8);
FIELD(firth_column_info, class_count, 88, 4);
FIELD(firth_column_info, fields, 96, 8);
FIELD(firth_column_info, field_count, 104, 4);
FIELD(firth_column_info, members, 112, 8);
FIELD(firth_column_info, member_count, 120, 4);

SIZE(firth_batching, 184);
FIELD(firth_batching, columns, 0, 8);
FIELD(firth_batching, column_count, 8, 4);
FIELD(firth_batching, size, 16, 8);
FIELD(firth_batching, last, 24, 4);
FIELD(firth_batching, padding, 32, 8);
FIELD(firth_batching, rank, 40, 4);
FIELD(firth_batching, ranks, 44, 4);
FIELD(firth_batching, seed, 48, 8);
FIELD(firth_batching, evaluation, 56, 1);
FIELD(firth_batching, prefetch, 60, 4);
FIELD(firth_batching, workers, 64, 4);
FIELD(firth_batching, streams, 72, 8);
FIELD(firth_batching, epochs, 80, 8);

SIZE(firth_cursor, 16);
FIELD(firth_cursor, epoch, 0, 8);
FIELD(firth_cursor, position, 8, 8);

FIELD(firth_batch, cursor, 0, 16);
FIELD(firth_batch, all_rows, 16, 8);
FIELD(firth_batch, first_row, 24, 8);
FIELD(firth_batch, count, 32, 8);
FIELD(firth_batch, rows, 40, 8);
FIELD(firth_batch, column_count, 48, 4);
FIELD(firth_batch, columns, 56, 8);
FIELD(firth_batch, masks, 64, 8);
FIELD(firth_batch, mask, 72, 128);

SIZE(firth_ranks, 32);
FIELD(firth_ranks, rank, 0, 4);
FIELD(firth_ranks, count, 4, 4);
FIELD(firth_ranks, sum, 8, 8);
FIELD(firth_ranks, data, 16, 8);
FIELD(firth_ranks, overlaps, 24, 1);

SIZE(firth_constant_input, 192);
FIELD(firth_constant_input, name, 0, 8);
FIELD(firth_constant_input, data, 8, 128);

SIZE(firth_training, 688);
FIELD(firth_training, inputs, 0, 8);
FIELD(firth_training, input_count, 8, 4);
FIELD(firth_training, target, 16, 176);
FIELD(firth_training, constants, 192, 8);
FIELD(firth_training, constant_count, 200, 4);
FIELD(firth_training, frame, 208, 8);
FIELD(firth_training, validation, 216, 8);
FIELD(firth_training, loss, 224, 8);
FIELD(firth_training, learn, 232, 8);
FIELD(firth_training, learn_count, 240, 4);
FIELD(firth_training, scores, 244, 1);
FIELD(firth_training, mlp, 248, 8);
FIELD(firth_training, activation, 256, 8);
FIELD(firth_training, dropout, 264, 8);
FIELD(firth_training, batch, 272, 8);
FIELD(firth_training, epochs, 280, 8);
FIELD(firth_training, steps, 288, 8);
FIELD(firth_training, seed, 296, 8);
FIELD(firth_training, ranks, 304, 32);
FIELD(firth_training, optimizer, 336, 4);
FIELD(firth_training, retune, 340, 1);
FIELD(firth_training, lr, 344, 8);
FIELD(firth_training, weight_decay, 352, 8);
FIELD(firth_training, momentum, 360, 8);
FIELD(firth_training, betas, 368, 16);
FIELD(firth_training, epsilon, 384, 8);
FIELD(firth_training, clip, 392, 8);
FIELD(firth_training, warmup, 400, 8);
FIELD(firth_training, lr_schedule, 408, 4);
FIELD(firth_training, lr_period, 416, 8);
FIELD(firth_training, lr_factor, 424, 8);

SIZE(firth_figures, 64);
FIELD(firth_figures, loss, 0, 8);
FIELD(firth_figures, accuracy, 8, 8);

FIELD(firth_learned, model, 0, 8);
FIELD(firth_learned, name, 8, 8);
FIELD(firth_learned, value, 16, 128);
FIELD(firth_learned, gradient, 144, 128);

SIZE(firth_step_figures, 16);
FIELD(firth_step_figures, lr, 0, 8);
FIELD(firth_step_figures, loss, 8, 8);

SIZE(firth_epoch_figures, 32);
FIELD(firth_epoch_figures, loss, 0, 8);
FIELD(firth_epoch_figures, accuracy, 8, 8);
FIELD(firth_epoch_figures, validation_loss, 16, 8);
FIELD(firth_epoch_figures, validation_accuracy, 24, 8);

SIZE(firth_history, 128);
FIELD(firth_history, steps_taken, 0, 8);
FIELD(firth_history, all_steps, 8, 8);
FIELD(firth_history, steps_per_epoch, 16, 8);
FIELD(firth_history, steps, 24, 8);
FIELD(firth_history, step_count, 32, 8);
FIELD(firth_history, epochs, 40, 8);
FIELD(firth_history, epoch_count, 48, 8);

SIZE(firth_fitting, 128);
FIELD(firth_fitting, checkpoint, 0, 8);
FIELD(firth_fitting, checkpoint_every, 8, 8);
FIELD(firth_fitting, workers, 16, 4);
FIELD(firth_fitting, report, 24, 8);
FIELD(firth_fitting, data, 32, 8);
FIELD(firth_fitting, stop, 40, 8);

/* Constants */

SIZE(firth_status, 4);
VALUE(FIRTH_OK, 0);
VALUE(FIRTH_BAD_INPUT, 1);
VALUE(FIRTH_UNSUPPORTED, 2);
VALUE(FIRTH_NO_MEMORY, 3);
VALUE(FIRTH_SYSTEM_ERROR, 4);
VALUE(FIRTH_INTERNAL_ERROR, 5);
VALUE(FIRTH_LEFT_OVER, 6);
VALUE(FIRTH_MID_ROUND, 7);
VALUE(FIRTH_CANCELLED, 8);
VALUE(FIRTH_TIMED_OUT, 9);

VALUE(FIRTH_MESSAGE_SIZE, 4096);

SIZE(firth_dtype, 4);
VALUE(FIRTH_NO_DTYPE, 0);
VALUE(FIRTH_FLOAT32, 1);
VALUE(FIRTH_UINT8, 2);
VALUE(FIRTH_INT8, 3);
VALUE(FIRTH_UINT16, 4);
VALUE(FIRTH_INT16, 5);
VALUE(FIRTH_INT32, 6);
VALUE(FIRTH_INT64, 7);
VALUE(FIRTH_BOOLEAN, 9);
VALUE(FIRTH_FLOAT16, 10);
VALUE(FIRTH_FLOAT64, 11);
VALUE(FIRTH_UINT32, 12);
VALUE(FIRTH_UINT64, 13);
VALUE(FIRTH_BFLOAT16, 16);

VALUE(FIRTH_MAX_RANK, 8);
VALUE(FIRTH_UNKNOWN_EXTENT, -1);
VALUE(FIRTH_UNKNOWN_RANK, -1);

SIZE(firth_target, 4);
VALUE(FIRTH_TARGET_CPU, 0);
VALUE(FIRTH_TARGET_INTERP, 1);
VALUE(FIRTH_TARGET_CUDA, 2);
VALUE(FIRTH_TARGET_OPENCL, 3);

VALUE(FIRTH_FOREVER, -1);

VALUE(FIRTH_UNKNOWN_ROWS, -1);

SIZE(firth_last_batch, 4);
VALUE(FIRTH_LAST_SHORT, 0);
VALUE(FIRTH_LAST_DROP, 1);
VALUE(FIRTH_LAST_PAD, 2);

SIZE(firth_optimizer, 4);
VALUE(FIRTH_SGD, 0);
VALUE(FIRTH_ADAM, 1);
VALUE(FIRTH_ADAMW, 2);

SIZE(firth_lr_schedule, 4);
VALUE(FIRTH_LR_CONSTANT, 0);
VALUE(FIRTH_LR_COSINE, 1);
VALUE(FIRTH_LR_LINEAR, 2);
VALUE(FIRTH_LR_STEP, 3);

/* Functions. A compiler refuses a second declaration that differs from the header's. */

#ifdef __cplusplus
extern "C" {
#endif

const char *firth_version(void);
firth_status firth_transfer_data(const firth_data *from, firth_data *to, firth_error *error);
void firth_free_data(firth_data *data);
typedef struct firth_module firth_module;
firth_status firth_open_module(const firth_config *config, firth_module **module,
                               firth_error *error);
void firth_close_module(firth_module *module);
int firth_input_count(const firth_module *module);
const firth_port_info *firth_input_at(const firth_module *module, int index);
const firth_port_info *firth_input_named(const firth_module *module, const char *name);
int firth_result_count(const firth_module *module);
const firth_port_info *firth_result_at(const firth_module *module, int index);
const firth_port_info *firth_result_named(const firth_module *module, const char *name);
bool firth_is_model(const firth_module *module);
bool firth_is_network(const firth_module *module);
bool firth_stays_on_host(const firth_module *module);
firth_status firth_run(firth_module *module, const firth_data *inputs, firth_data *results,
                       firth_error *error);
firth_status firth_run_until(firth_module *module, const firth_data *inputs, firth_data *results,
                             const volatile int *stop, firth_error *error);
firth_status firth_shape_results(firth_module *module, const firth_data *inputs,
                                 firth_data *results, firth_error *error);
typedef struct firth_stream firth_stream;
typedef void firth_callback(void *data, firth_status status, const firth_error *error);
typedef firth_status firth_work(void *data, const volatile int *stop, firth_error *error);
firth_status firth_open_stream(firth_stream **stream, firth_error *error);
firth_status firth_close_stream(firth_stream *stream, firth_error *error);
firth_status firth_queue_run(firth_stream *stream, firth_module *module, const firth_data *inputs,
                             firth_data *results, firth_callback *done, void *data,
                             firth_error *error);
firth_status firth_queue_work(firth_stream *stream, firth_work *work, firth_callback *done,
                              void *data, firth_error *error);
firth_status firth_wait_for_stream(firth_stream *stream, int milliseconds, firth_error *error);
firth_status firth_cancel_stream(firth_stream *stream, firth_error *error);
firth_status firth_reset_stream(firth_stream *stream, firth_error *error);
typedef struct firth_signal firth_signal;
firth_status firth_open_signal(firth_signal **signal, firth_error *error);
void firth_close_signal(firth_signal *signal);
firth_status firth_queue_signal(firth_stream *stream, firth_signal *signal, firth_error *error);
firth_status firth_queue_wait(firth_stream *stream, firth_signal *signal, firth_error *error);
firth_status firth_wait_for_signal(firth_signal *signal, int milliseconds, firth_error *error);
typedef struct firth_flow firth_flow;
firth_status firth_open_flow(firth_module *module, const firth_data *inputs, firth_flow **flow,
                             firth_error *error);
void firth_close_flow(firth_flow *flow);
firth_status firth_push_tokens(firth_flow *flow, int input, const firth_data *tokens,
                               firth_error *error);
firth_status firth_end_input(firth_flow *flow, int input, firth_error *error);
firth_status firth_pull_tokens(firth_flow *flow, int result, void *tokens, int64_t room,
                               int64_t *count, firth_error *error);
int firth_awaited_input(const firth_flow *flow);
bool firth_is_result_over(const firth_flow *flow, int result);
typedef struct firth_frame firth_frame;
firth_status firth_open_frame(int64_t rows, firth_frame **frame, firth_error *error);
firth_status firth_copy_frame(const firth_frame *frame, firth_frame **copy, firth_error *error);
void firth_close_frame(firth_frame *frame);
firth_status firth_add_array(firth_frame *frame, const char *name, const firth_data *array,
                             firth_error *error);
firth_status firth_add_files(firth_frame *frame, int count, const char *const *names,
                             const char *const *specs, firth_error *error);
firth_status firth_add_arrow(firth_frame *frame, struct ArrowArrayStream *stream,
                             firth_error *error);
double firth_draw_uniform(const firth_row *row, uint64_t index);
typedef firth_status firth_row_function(void *data, const firth_row *row, const firth_data *inputs,
                                        firth_data *result, firth_error *error);
firth_status firth_size_row(const firth_row *row, firth_data *result, firth_error *error);
firth_status firth_add_callback(firth_frame *frame, const firth_column_info *column,
                                int input_count, const char *const *inputs,
                                firth_row_function *function, void *data, firth_error *error);
firth_status firth_add_compiled(firth_frame *frame, const char *name, int input_count,
                                const char *const *inputs, firth_module *module, const char *result,
                                firth_error *error);
firth_status firth_add_stack(firth_frame *frame, const char *name, int input_count,
                             const char *const *inputs, firth_error *error);
firth_status firth_add_join(firth_frame *frame, const char *name, int input_count,
                            const char *const *inputs, firth_error *error);
firth_status firth_add_tuple(firth_frame *frame, const char *name, int input_count,
                             const char *const *inputs, firth_error *error);
firth_status firth_add_maps(firth_frame *frame, const char *name, const char *input,
                            const char *maps, const firth_frame *sample, firth_error *error);
firth_status firth_shuffle_frame(firth_frame *frame, uint64_t seed, firth_error *error);
firth_status firth_split_frame(firth_frame *frame, int64_t count, uint64_t seed,
                               firth_frame **taken, firth_error *error);
firth_status firth_slice_frame(firth_frame *frame, int64_t first, int64_t count,
                               firth_error *error);
firth_status firth_shard_frame(firth_frame *frame, int64_t index, int64_t count,
                               firth_error *error);
int64_t firth_row_count(const firth_frame *frame);
int firth_column_count(const firth_frame *frame);
const firth_column_info *firth_column_at(const firth_frame *frame, int index);
const firth_column_info *firth_column_named(const firth_frame *frame, const char *name);
typedef struct firth_iterator firth_iterator;
firth_status firth_open_iterator(const firth_frame *frame, const firth_batching *batching,
                                 firth_iterator **iterator, firth_error *error);
firth_status firth_close_iterator(firth_iterator *iterator, firth_error *error);
firth_status firth_next_batch(firth_iterator *iterator, const firth_batch **batch,
                              firth_error *error);
firth_status firth_peek_batch(firth_iterator *iterator, const firth_batch **batch,
                              firth_error *error);
firth_status firth_seek_cursor(firth_iterator *iterator, firth_cursor cursor, firth_error *error);
firth_cursor firth_tell_cursor(const firth_iterator *iterator);
int64_t firth_batch_count(const firth_iterator *iterator);
typedef struct firth_trainer firth_trainer;
firth_training firth_default_training(firth_optimizer optimizer);
firth_status firth_open_trainer(const firth_config *config, const firth_training *training,
                                firth_trainer **trainer, firth_error *error);
void firth_close_trainer(firth_trainer *trainer);
firth_dtype firth_trainer_dtype(const firth_trainer *trainer, const char *name);
firth_status firth_train_batch(firth_trainer *trainer, const firth_data *inputs,
                               const firth_data *target, firth_figures *figures,
                               firth_error *error);
firth_status firth_score_batch(firth_trainer *trainer, const firth_data *inputs,
                               const firth_data *target, firth_figures *figures,
                               firth_error *error);
firth_status firth_set_lr(firth_trainer *trainer, double lr, firth_error *error);
int firth_learned_count(const firth_trainer *trainer);
const firth_learned *firth_learned_at(const firth_trainer *trainer, int index);
firth_history firth_trainer_history(const firth_trainer *trainer);
firth_status firth_fit_frame(firth_trainer *trainer, const firth_fitting *fitting,
                             firth_error *error);
firth_status firth_validate_trainer(firth_trainer *trainer, firth_figures *figures,
                                    firth_error *error);
firth_status firth_save_trained(const firth_trainer *trainer, const char *model, const char *path,
                                firth_error *error);
firth_status firth_save_checkpoint(const firth_trainer *trainer, const char *path,
                                   firth_error *error);
firth_status firth_resume_trainer(firth_trainer *trainer, const char *path, firth_error *error);

#ifdef __cplusplus
}
#endif

/* NOLINTEND(bugprone-sizeof-expression, readability-redundant-declaration) */

int main(void) {
    return 0;
}
