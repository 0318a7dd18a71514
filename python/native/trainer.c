/* Trainers, as capsules. The package uses each on one thread at a time. */
#include "native.h"

static const char capsule_name[] = "firth_trainer";

static int to_trainer(PyObject *capsule, void *trainer) {
    *(firth_trainer **)trainer = PyCapsule_GetPointer(capsule, capsule_name);
    return *(firth_trainer **)trainer != NULL;
}

static void close_trainer(PyObject *capsule) {
    firth_close_trainer(PyCapsule_GetPointer(capsule, capsule_name));
}

static PyObject *figures_or_error(firth_status status, firth_figures f, const firth_error *error) {
    return status == FIRTH_OK ? Py_BuildValue("dd", f.loss, f.accuracy)
                              : firth_py_raise(status, error);
}

/* Arrays, from a tuple of names as bytes, dtypes or 0, and values. */

typedef struct views {
    firth_constant_input *named;
    firth_data *data;
    PyObject *arrays;
} views;

static bool view_all(firth_target target, PyObject *tuple, views *v) {
    size_t count = (size_t)PyTuple_GET_SIZE(tuple);
    *v = (views){PyMem_Calloc(count, sizeof *v->named), PyMem_Calloc(count, sizeof *v->data),
                 PyTuple_New((Py_ssize_t)count)};
    if (!v->named || !v->data) return PyErr_NoMemory();
    for (Py_ssize_t i = 0; v->arrays && i < (Py_ssize_t)count; i++) {
        firth_port_info info = {0};
        PyObject *value;
        if (!PyArg_Parse(PyTuple_GET_ITEM(tuple, i), "(yiO)", &info.name, &info.dtype, &value))
            return false;
        firth_py_set_item(&v->arrays, i, firth_py_view_for(target, value, &info, &v->data[i]));
        v->named[i] = (firth_constant_input){info.name, .data = v->data[i]};
    }
    return v->arrays;
}

static void release(views *v) {
    PyMem_Free(v->named);
    PyMem_Free(v->data);
    Py_XDECREF(v->arrays);
}

/* Opening */

typedef struct opening {
    firth_training training;
    PyObject *capsule;
} opening;

static bool open_with(void *data, const firth_config *config) {
    opening *o = data;
    firth_trainer *trainer;
    firth_error error;
    PyThreadState *thread = PyEval_SaveThread();
    firth_status status = firth_open_trainer(config, &o->training, &trainer, &error);
    PyEval_RestoreThread(thread);
    if (status != FIRTH_OK) return firth_py_raise(status, &error);
    o->capsule = PyCapsule_New(trainer, capsule_name, close_trainer);
    if (!o->capsule) firth_close_trainer(trainer);
    return o->capsule;
}

static int to_frame_or_none(PyObject *capsule, void *frame) {
    return capsule == Py_None || firth_py_to_frame(capsule, frame);
}

static PyObject *open_trainer(PyObject *Py_UNUSED(module), PyObject *arguments) {
    opening o = {0};
    firth_training *t = &o.training;
    PyObject *tuple = (PyObject *)&PyTuple_Type, *config, *constants;
    firth_py_names names = {0};
    int retune;
    if (!PyArg_ParseTuple(arguments, "O!O&O&yO!sO&(zzd)(LLLK)(ipddd(dd)dd)(LiLd)", tuple, &config,
                          firth_py_to_frame, &t->frame, to_frame_or_none, &t->validation,
                          &t->target.name, tuple, &constants, &t->loss, firth_py_to_names, &names,
                          &t->mlp, &t->activation, &t->dropout, &t->batch, &t->epochs, &t->steps,
                          &t->seed, &t->optimizer, &retune, &t->lr, &t->weight_decay, &t->momentum,
                          &t->betas[0], &t->betas[1], &t->epsilon, &t->clip, &t->warmup,
                          &t->lr_schedule, &t->lr_period, &t->lr_factor))
        return NULL;
    t->retune = retune;
    views v;
    if (view_all(FIRTH_TARGET_CPU, constants, &v)) {
        t->constants = v.named;
        t->constant_count = (int)PyTuple_GET_SIZE(constants);
        t->learn = names.items;
        t->learn_count = names.count;
        firth_py_with_config(config, open_with, &o);
    }
    firth_py_free_names(&names);
    release(&v);
    return o.capsule;
}

static PyObject *trainer_dtype(PyObject *Py_UNUSED(module), PyObject *arguments) {
    firth_trainer *trainer;
    const char *name;
    if (!PyArg_ParseTuple(arguments, "O&y", to_trainer, &trainer, &name)) return NULL;
    return PyLong_FromLong(firth_trainer_dtype(trainer, name));
}

/* Training */

/* The package gives one array for each input, and then the target. */
static PyObject *train_batch(PyObject *Py_UNUSED(module), PyObject *arguments) {
    firth_trainer *trainer;
    PyObject *columns, *result = NULL;
    if (!PyArg_ParseTuple(arguments, "O&O!", to_trainer, &trainer, &PyTuple_Type, &columns))
        return NULL;
    views v;
    if (view_all(firth_learned_at(trainer, 0)->value.device, columns, &v)) {
        firth_figures figures = {0};
        firth_error error;
        const firth_data *target = &v.data[PyTuple_GET_SIZE(columns) - 1];
        PyThreadState *thread = PyEval_SaveThread();
        firth_status status = firth_train_batch(trainer, v.data, target, &figures, &error);
        PyEval_RestoreThread(thread);
        result = figures_or_error(status, figures, &error);
    }
    release(&v);
    return result;
}

typedef struct listener {
    PyObject *callback;
    int64_t steps_told;
    int stop;
    PyObject *exception[3]; /* kept until the fit has ended */
} listener;

static void report(void *data, const firth_history *history) {
    listener *l = data;
    if (l->stop || history->steps_taken == l->steps_told) return;
    l->steps_told = history->steps_taken;
    PyGILState_STATE state = PyGILState_Ensure();
    if (PyErr_CheckSignals() == 0 && l->callback != Py_None)
        Py_XDECREF(PyObject_CallFunction(l->callback, "Ld", (long long)history->steps_taken,
                                         history->steps[history->step_count - 1].loss));
    PyErr_Fetch(&l->exception[0], &l->exception[1], &l->exception[2]);
    l->stop = l->exception[0] != NULL;
    PyGILState_Release(state);
}

static PyObject *fit(PyObject *Py_UNUSED(module), PyObject *arguments) {
    firth_trainer *trainer;
    listener l = {0};
    firth_fitting fitting = {.report = report, .data = &l, .stop = &l.stop};
    if (!PyArg_ParseTuple(arguments, "O&ydiO", to_trainer, &trainer, &fitting.checkpoint,
                          &fitting.checkpoint_every, &fitting.workers, &l.callback))
        return NULL;
    if (!*fitting.checkpoint) fitting.checkpoint = NULL;
    l.steps_told = firth_trainer_history(trainer).steps_taken;
    firth_error error;
    PyThreadState *thread = PyEval_SaveThread();
    firth_status status = firth_fit_frame(trainer, &fitting, &error);
    PyEval_RestoreThread(thread);
    if (!l.stop) return firth_py_none_or_raise(status, &error);
    PyErr_Restore(l.exception[0], l.exception[1], l.exception[2]);
    return NULL;
}

static PyObject *validate(PyObject *Py_UNUSED(module), PyObject *capsule) {
    firth_trainer *trainer;
    if (!to_trainer(capsule, (void *)&trainer)) return NULL;
    firth_figures figures = {0};
    firth_error error;
    PyThreadState *thread = PyEval_SaveThread();
    firth_status status = firth_validate_trainer(trainer, &figures, &error);
    PyEval_RestoreThread(thread);
    return figures_or_error(status, figures, &error);
}

/* Results */

static PyObject *copy_records(const void *records, int64_t count, size_t size) {
    int64_t width = (int64_t)(size / sizeof(double));
    static const double none;
    return firth_py_copy(&(firth_data){
        FIRTH_FLOAT64, 2, {count, width}, .elements = (void *)(count ? records : &none)});
}

static PyObject *copy_history(PyObject *Py_UNUSED(module), PyObject *capsule) {
    firth_trainer *trainer;
    if (!to_trainer(capsule, (void *)&trainer)) return NULL;
    firth_history h = firth_trainer_history(trainer);
    return Py_BuildValue("NN", copy_records(h.steps, h.step_count, sizeof *h.steps),
                         copy_records(h.epochs, h.epoch_count, sizeof *h.epochs));
}

static PyObject *copy_learned(PyObject *Py_UNUSED(module), PyObject *capsule) {
    firth_trainer *trainer;
    if (!to_trainer(capsule, (void *)&trainer)) return NULL;
    PyObject *all = PyTuple_New(firth_learned_count(trainer));
    for (int i = 0; all && i < firth_learned_count(trainer); i++) {
        const firth_learned *l = firth_learned_at(trainer, i);
        firth_py_set_item(&all, i,
                          Py_BuildValue("NNN", firth_py_decode(l->model), firth_py_decode(l->name),
                                        firth_py_copy(&l->value)));
    }
    return all;
}

enum { SAVE_MODEL, SAVE_CHECKPOINT, RESUME };

static PyObject *use_file(PyObject *Py_UNUSED(module), PyObject *arguments) {
    firth_trainer *trainer;
    const char *path, *model;
    int use;
    if (!PyArg_ParseTuple(arguments, "O&iyz", to_trainer, &trainer, &use, &path, &model))
        return NULL;
    firth_error error;
    PyThreadState *thread = PyEval_SaveThread();
    firth_status status = use == SAVE_MODEL ? firth_save_trained(trainer, model, path, &error)
                          : use == SAVE_CHECKPOINT ? firth_save_checkpoint(trainer, path, &error)
                                                   : firth_resume_trainer(trainer, path, &error);
    PyEval_RestoreThread(thread);
    return firth_py_none_or_raise(status, &error);
}

bool firth_py_add_trainer_functions(PyObject *module) {
    static PyMethodDef functions[] = {
        {"open_trainer", open_trainer, METH_VARARGS, NULL},
        {"trainer_dtype", trainer_dtype, METH_VARARGS, NULL},
        {"train_batch", train_batch, METH_VARARGS, NULL},
        {"fit", fit, METH_VARARGS, NULL},
        {"validate", validate, METH_O, NULL},
        {"copy_history", copy_history, METH_O, NULL},
        {"copy_learned", copy_learned, METH_O, NULL},
        {"use_file", use_file, METH_VARARGS, NULL},
        {0},
    };
    return PyModule_AddFunctions(module, functions) == 0;
}
