/* Building frames. Each function changes a copy, so that Python's frames never change. The package
 * keeps alive the arrays and the callbacks that they refer to. */
#include "native.h"

static const char capsule_name[] = "firth_frame";

int firth_py_to_frame(PyObject *capsule, void *frame) {
    *(firth_frame **)frame = PyCapsule_GetPointer(capsule, capsule_name);
    return *(firth_frame **)frame != NULL;
}

static void close_frame(PyObject *capsule) {
    firth_close_frame(PyCapsule_GetPointer(capsule, capsule_name));
}

/* What one function has to release. */
typedef struct change {
    firth_frame *frame;
    firth_py_names names, specs;
    firth_error error;
} change;

/* For "O&". Python calls it again with NULL if a later argument is wrong. */
static int to_copy(PyObject *capsule, void *data) {
    change *c = data;
    if (!capsule) {
        firth_close_frame(c->frame);
        return 0;
    }
    const firth_frame *frame;
    if (!firth_py_to_frame(capsule, (void *)&frame)) return 0;
    firth_status status = firth_copy_frame(frame, &c->frame, &c->error);
    return status == FIRTH_OK ? Py_CLEANUP_SUPPORTED : firth_py_raise(status, &c->error) != NULL;
}

static PyObject *wrap(firth_frame *frame) {
    PyObject *capsule = PyCapsule_New(frame, capsule_name, close_frame);
    if (!capsule) firth_close_frame(frame);
    return capsule;
}

static PyObject *abandon(change *c) {
    firth_py_free_names(&c->names);
    firth_py_free_names(&c->specs);
    firth_close_frame(c->frame);
    return NULL;
}

static PyObject *finish(change *c, firth_status status) {
    PyObject *capsule = status == FIRTH_OK ? wrap(c->frame) : firth_py_raise(status, &c->error);
    if (status == FIRTH_OK) c->frame = NULL;
    abandon(c);
    return capsule;
}

static PyObject *open_frame(PyObject *Py_UNUSED(module), PyObject *arguments) {
    change c = {0};
    long long rows;
    if (!PyArg_ParseTuple(arguments, "L", &rows)) return NULL;
    return finish(&c, firth_open_frame(rows, &c.frame, &c.error));
}

/* Columns */

static PyObject *add_array(PyObject *Py_UNUSED(module), PyObject *arguments) {
    change c = {0};
    firth_port_info info = {0};
    PyObject *value;
    if (!PyArg_ParseTuple(arguments, "O&yO", to_copy, &c, &info.name, &value)) return NULL;
    firth_data data;
    PyArrayObject *array = firth_py_view(value, &info, &data);
    if (!array) return abandon(&c);
    return Py_BuildValue("NN", finish(&c, firth_add_array(c.frame, info.name, &data, &c.error)),
                         array);
}

static PyObject *add_files(PyObject *Py_UNUSED(module), PyObject *arguments) {
    change c = {0};
    if (!PyArg_ParseTuple(arguments, "O&O&O&", to_copy, &c, firth_py_to_names, &c.names,
                          firth_py_to_names, &c.specs))
        return NULL;
    int count = c.names.count == c.specs.count ? c.names.count : -1;
    PyThreadState *thread = PyEval_SaveThread();
    firth_status status = firth_add_files(c.frame, count, c.names.items, c.specs.items, &c.error);
    PyEval_RestoreThread(thread);
    return finish(&c, status);
}

/* The producer may need the GIL on threads of its own. */
static PyObject *add_arrow(PyObject *Py_UNUSED(module), PyObject *arguments) {
    change c = {0};
    PyObject *capsule;
    if (!PyArg_ParseTuple(arguments, "O&O", to_copy, &c, &capsule)) return NULL;
    struct ArrowArrayStream *stream = PyCapsule_GetPointer(capsule, "arrow_array_stream");
    if (!stream) return abandon(&c);
    PyThreadState *thread = PyEval_SaveThread();
    firth_status status = firth_add_arrow(c.frame, stream, &c.error);
    PyEval_RestoreThread(thread);
    return finish(&c, status);
}

static int to_shape(PyObject *shape, void *data) {
    firth_column_info *info = data;
    if (shape != Py_None && !PyTuple_Check(shape)) return PyErr_BadArgument();
    info->rank = shape == Py_None ? FIRTH_UNKNOWN_RANK : (int)PyTuple_GET_SIZE(shape);
    for (int axis = 0; axis < info->rank && axis < FIRTH_MAX_RANK; axis++)
        if (!PyArg_Parse(PyTuple_GET_ITEM(shape, axis), "L", &info->shape[axis])) return 0;
    return 1;
}

static PyObject *add_callback(PyObject *Py_UNUSED(module), PyObject *arguments) {
    change c = {0};
    firth_column_info info = {0};
    PyObject *hook;
    if (!PyArg_ParseTuple(arguments, "O&yO&iO&O!", to_copy, &c, &info.name, firth_py_to_names,
                          &c.names, &info.dtype, to_shape, &info, &PyTuple_Type, &hook))
        return NULL;
    return finish(&c, firth_add_callback(c.frame, &info, c.names.count, c.names.items,
                                         firth_py_compute_row, hook, &c.error));
}

/* The package has checked the module's type, which may be that of either extension. */
static PyObject *add_compiled(PyObject *Py_UNUSED(module), PyObject *arguments) {
    change c = {0};
    const char *name, *result;
    Py_ssize_t length;
    firth_py_module *compiled;
    if (!PyArg_ParseTuple(arguments, "O&yO&Oz#", to_copy, &c, &name, firth_py_to_names, &c.names,
                          &compiled, &result, &length))
        return NULL;
    PyThreadState *thread = PyEval_SaveThread();
    firth_status status = firth_add_compiled(c.frame, name, c.names.count, c.names.items,
                                             compiled->module, result, &c.error);
    PyEval_RestoreThread(thread);
    return finish(&c, status);
}

static PyObject *add_stack(PyObject *Py_UNUSED(module), PyObject *arguments) {
    change c = {0};
    const char *name;
    int joins;
    if (!PyArg_ParseTuple(arguments, "O&yO&p", to_copy, &c, &name, firth_py_to_names, &c.names,
                          &joins))
        return NULL;
    return finish(&c, (joins ? firth_add_join : firth_add_stack)(c.frame, name, c.names.count,
                                                                 c.names.items, &c.error));
}

static PyObject *add_tuple(PyObject *Py_UNUSED(module), PyObject *arguments) {
    change c = {0};
    const char *name;
    if (!PyArg_ParseTuple(arguments, "O&yO&", to_copy, &c, &name, firth_py_to_names, &c.names))
        return NULL;
    return finish(&c, firth_add_tuple(c.frame, name, c.names.count, c.names.items, &c.error));
}

static PyObject *add_maps(PyObject *Py_UNUSED(module), PyObject *arguments) {
    change c = {0};
    const char *name, *input, *maps;
    const firth_frame *sample;
    if (!PyArg_ParseTuple(arguments, "O&yyyO&", to_copy, &c, &name, &input, &maps,
                          firth_py_to_frame, &sample))
        return NULL;
    PyThreadState *thread = PyEval_SaveThread();
    firth_status status = firth_add_maps(c.frame, name, input, maps, sample, &c.error);
    PyEval_RestoreThread(thread);
    return finish(&c, status);
}

/* Rows */

static PyObject *shuffle_frame(PyObject *Py_UNUSED(module), PyObject *arguments) {
    change c = {0};
    unsigned long long seed;
    if (!PyArg_ParseTuple(arguments, "O&K", to_copy, &c, &seed)) return NULL;
    return finish(&c, firth_shuffle_frame(c.frame, seed, &c.error));
}

static PyObject *split_frame(PyObject *Py_UNUSED(module), PyObject *arguments) {
    change c = {0};
    long long count;
    unsigned long long seed;
    if (!PyArg_ParseTuple(arguments, "O&LK", to_copy, &c, &count, &seed)) return NULL;
    firth_frame *taken;
    firth_status status = firth_split_frame(c.frame, count, seed, &taken, &c.error);
    PyObject *rest = finish(&c, status);
    return status == FIRTH_OK ? Py_BuildValue("NN", rest, wrap(taken)) : NULL;
}

static PyObject *keep_places(PyObject *arguments,
                             firth_status (*keep)(firth_frame *, int64_t, int64_t, firth_error *)) {
    change c = {0};
    long long first, count;
    if (!PyArg_ParseTuple(arguments, "O&LL", to_copy, &c, &first, &count)) return NULL;
    return finish(&c, keep(c.frame, first, count, &c.error));
}

static PyObject *slice_frame(PyObject *Py_UNUSED(module), PyObject *arguments) {
    return keep_places(arguments, firth_slice_frame);
}

static PyObject *shard_frame(PyObject *Py_UNUSED(module), PyObject *arguments) {
    return keep_places(arguments, firth_shard_frame);
}

/* Inspecting */

static PyObject *describe_words(const char *const *words, int count) {
    PyObject *tuple = PyTuple_New(count);
    for (int i = 0; tuple && i < count; i++)
        firth_py_set_item(&tuple, i, firth_py_decode(words[i]));
    return tuple;
}

static PyObject *describe_column(const firth_column_info *info) {
    PyObject *shape = info->rank < 0 ? Py_NewRef(Py_None) : PyTuple_New(info->rank);
    for (int axis = 0; shape && axis < info->rank; axis++)
        firth_py_set_item(&shape, axis, PyLong_FromLongLong(info->shape[axis]));
    return Py_BuildValue("NiNNN", firth_py_decode(info->name), info->dtype, shape,
                         describe_words(info->classes, info->class_count),
                         describe_words(info->fields, info->field_count));
}

static PyObject *describe_frame(PyObject *Py_UNUSED(module), PyObject *capsule) {
    const firth_frame *frame;
    if (!firth_py_to_frame(capsule, (void *)&frame)) return NULL;
    PyObject *columns = PyTuple_New(firth_column_count(frame));
    for (int i = 0; columns && i < firth_column_count(frame); i++)
        firth_py_set_item(&columns, i, describe_column(firth_column_at(frame, i)));
    return Py_BuildValue("LN", (long long)firth_row_count(frame), columns);
}

bool firth_py_add_frame_functions(PyObject *module) {
    static PyMethodDef functions[] = {
        {"open_frame", open_frame, METH_VARARGS, NULL},
        {"describe_frame", describe_frame, METH_O, NULL},
        {"add_array", add_array, METH_VARARGS, NULL},
        {"add_files", add_files, METH_VARARGS, NULL},
        {"add_arrow", add_arrow, METH_VARARGS, NULL},
        {"add_callback", add_callback, METH_VARARGS, NULL},
        {"add_compiled", add_compiled, METH_VARARGS, NULL},
        {"add_stack", add_stack, METH_VARARGS, NULL},
        {"add_tuple", add_tuple, METH_VARARGS, NULL},
        {"add_maps", add_maps, METH_VARARGS, NULL},
        {"shuffle_frame", shuffle_frame, METH_VARARGS, NULL},
        {"split_frame", split_frame, METH_VARARGS, NULL},
        {"slice_frame", slice_frame, METH_VARARGS, NULL},
        {"shard_frame", shard_frame, METH_VARARGS, NULL},
        {0},
    };
    return PyModule_AddFunctions(module, functions) == 0;
}
