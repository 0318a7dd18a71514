/* Checkpoints of learners that are laid out by hand, so nothing is compiled. */
#include "base/scratch_folder.h"
#include "train/checkpoint.h"
#include "train/model/mlp.h"

#include <dirent.h>
#include <fcntl.h>
#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmocka.h>

enum { BLOCK = 128 };

typedef struct setting {
    firth_arena *arena;
    const char *folder, *path;
    firth_error error;
} setting;

/* The bytes of each block count up from `first`. */
static firth_learner learner_of(setting *s, firth_mlp mlp, int moments, int first) {
    firth_model_file *file = FIRTH_NEW(s->arena, firth_model_file);
    *file = (firth_model_file){.path = "mlp.onnx", .name = "mlp"};
    assert_int_equal(firth_make_mlp(s->arena, &mlp, &file->bytes, &s->error), FIRTH_OK);
    firth_learner l = {.entry = file, .block_bytes = BLOCK};
    FIRTH_PUSH(s->arena, l.trained,
               (firth_trained){file, "fc1.weight", false, {2, {4, 4}}, FIRTH_F32, 0});
    FIRTH_PUSH(s->arena, l.trained,
               (firth_trained){file, "\"\n\xff", false, {1, {8}}, FIRTH_F64, 64});
    char **blocks[] = {&l.weights, &l.moments[0], &l.moments[1]};
    for (int i = 0; i <= moments; i++) {
        *blocks[i] = firth_allocate(s->arena, BLOCK, 1);
        for (int at = 0; at < BLOCK; at++)
            (*blocks[i])[at] = (char)(first + i + at);
    }
    return l;
}

static const firth_mlp usual = {.widths = "4,4,2"};

static firth_status save(setting *s, const firth_learner *l) {
    static const double losses[] = {0.1, 1e-300};
    firth_saved_note notes[] = {{"step", .text = "7 \"\xc3\xa9\"\n"},
                                {"losses", .numbers = losses, .count = 2},
                                {.key = "nothing"}};
    return firth_write_checkpoint(s->arena, s->path, l, (firth_saved_notes){notes, 3, 3},
                                  &s->error);
}

static firth_status load(setting *s, firth_learner *l, firth_checkpoint *c) {
    FIRTH_TRY(firth_read_checkpoint(s->arena, s->path, c, &s->error));
    return firth_restore_checkpoint(s->arena, c, l, &s->error);
}

static void assert_refused(setting *s, firth_learner l, const char *phrase) {
    const char *before = firth_duplicate(s->arena, l.weights, BLOCK, 1);
    assert_int_not_equal(load(s, &l, &(firth_checkpoint){0}), FIRTH_OK);
    if (!strstr(s->error.message, phrase)) fail_msg("%s", s->error.message);
    assert_memory_equal(l.weights, before, BLOCK);
}

static void replace_file(setting *s, const char *bytes, size_t length) {
    int file = open(s->path, O_WRONLY);
    assert_true(firth_write_at(file, bytes, length, 0) && ftruncate(file, (off_t)length) == 0);
    close(file);
}

static void gives_back_every_bit(setting *s) {
    firth_learner other = learner_of(s, usual, 2, 50), first = learner_of(s, usual, 2, 0);
    firth_checkpoint c;
    assert_int_equal(load(s, &other, &c), FIRTH_OK);
    assert_memory_equal(other.weights, first.weights, BLOCK);
    for (int i = 0; i < 2; i++)
        assert_memory_equal(other.moments[i], first.moments[i], BLOCK);
    assert_string_equal(firth_find_note(c.notes, "step"), "7 \"\xc3\xa9\"\n");
    int lists = 0;
    FIRTH_EACH (note, c.notes) {
        if (note->text) continue;
        lists++;
        assert_int_equal(note->count, strcmp(note->key, "losses") == 0 ? 2 : 0);
        assert_true(!note->count || note->numbers[1] == 1e-300);
    }
    assert_int_equal(lists, 2);
}

static void refuses_another_learner(setting *s) {
    assert_refused(s, learner_of(s, usual, 1, 50), "another optimiser");
    firth_learner l = learner_of(s, usual, 2, 50);
    l.trained.items[1].shape = (firth_shape){2, {2, 4}};
    assert_refused(s, l, "is float64 (8,) there, not float64 (2, 4)");
    l.trained.count = 1;
    assert_refused(s, l, "another choice of weights");
}

static void finds_damage_anywhere(setting *s) {
    firth_learner l = learner_of(s, usual, 2, 50);
    firth_text file;
    assert_int_equal(firth_read_file(s->arena, s->path, &file, &s->error), FIRTH_OK);
    firth_arena *outer = s->arena;
    s->arena = firth_child_arena(outer);
    for (size_t at = 0; at < file.length; at++) {
        file.bytes[at] ^= 1;
        replace_file(s, file.bytes, file.length);
        assert_refused(s, l, s->path);
        file.bytes[at] ^= 1;
        replace_file(s, file.bytes, at);
        assert_refused(s, l, s->path);
        firth_release(s->arena);
    }
    s->arena = outer;
    strstr(file.bytes + 8, "checkpoint\":\"1")[strlen("checkpoint\":\"")] = '2';
    replace_file(s, file.bytes, file.length);
    assert_refused(s, l, "a newer Firth");
}

static int count_files(const char *folder) {
    DIR *listing = opendir(folder);
    int count = -2;
    while (listing && readdir(listing))
        count++;
    if (listing) closedir(listing);
    return count;
}

/* A limit on the size of files kills each child in the middle of its write. */
static void outlasts_killed_writers(setting *s) {
    firth_learner l = learner_of(s, usual, 2, 50);
    for (rlim_t size = 0; size < 900; size += 300) {
        pid_t child = fork();
        if (!child) {
            signal(SIGXFSZ, SIG_DFL);
            setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
            setrlimit(RLIMIT_FSIZE, &(struct rlimit){size, size});
            _exit((int)save(s, &l));
        }
        int status = 0;
        assert_int_equal(waitpid(child, &status, 0), child);
        assert_true(WIFSIGNALED(status));
        assert_int_equal(count_files(s->folder), 2);
        gives_back_every_bit(s);
    }
    assert_int_equal(save(s, &l), FIRTH_OK);
    assert_int_equal(count_files(s->folder), 1);
}

typedef struct trial {
    void (*run)(setting *s);
} trial;

static firth_status with_checkpoint(firth_arena *arena, void *data, firth_error *error) {
    setting s = {.arena = arena};
    FIRTH_TRY(firth_scratch_folder(arena, P_tmpdir, &s.folder, error));
    s.path = firth_path_from(arena, s.folder, "run.safetensors");
    firth_learner l = learner_of(&s, usual, 2, 0);
    assert_int_equal(save(&s, &l), FIRTH_OK);
    ((const trial *)data)->run(&s);
    return FIRTH_OK;
}

static void run_trial(void **state) {
    assert_int_equal(firth_with_arena(with_checkpoint, *state, &(firth_error){0}), FIRTH_OK);
}

#define TRIAL(name)                                                                                \
    {                                                                                              \
        #name, run_trial, NULL, NULL, &(trial) {                                                   \
            name                                                                                   \
        }                                                                                          \
    }

int main(void) {
    const struct CMUnitTest tests[] = {
        TRIAL(gives_back_every_bit),
        TRIAL(refuses_another_learner),
        TRIAL(finds_damage_anywhere),
        TRIAL(outlasts_killed_writers),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
