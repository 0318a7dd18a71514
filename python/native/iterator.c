/* Iterators, and the callbacks that they run. Whatever may wait for a callback does so without the
 * GIL. Arrays are copied both ways, so no recycled buffer is ever seen from Python. */
#include "native.h"

#include "data/frame.h"

/* Callbacks */

static PyObject *call_hook(PyObject *hook, const firth_row *row, const firth_data *inputs) {
    PyObject *callable, *failures;
    int count;
    if (!PyArg_ParseTuple(hook, "OiO", &callable, &count, &failures)) return NULL;
    PyObject *arrays = PyTuple_New(count);
    for (int i = 0; arrays && i < count; i++)
        firth_py_set_item(&arrays, i, PyArray_Return((PyArrayObject *)firth_py_copy(&inputs[i])));
    return PyObject_CallFunction(callable, "(LLNK)N", (long long)row->number, (long long)row->epoch,
                                 PyBool_FromLong(row->evaluation), (unsigned long long)row->key,
                                 arrays);
}

static firth_status keep_exception(PyObject *hook, const firth_row *row, firth_error *error) {
    PyObject *type, *exception, *traceback;
    PyErr_Fetch(&type, &exception, &traceback);
    PyErr_NormalizeException(&type, &exception, &traceback);
    if (traceback) PyException_SetTraceback(exception, traceback);
    PyObject *number = PyLong_FromLongLong(row->number);
    if (number) PyDict_SetItem(PyTuple_GET_ITEM(hook, 2), number, exception);
    PyErr_Clear();
    snprintf(error->message, sizeof error->message, "the callback raised %s",
             Py_TYPE(exception)->tp_name);
    Py_XDECREF(number);
    Py_XDECREF(traceback);
    Py_DECREF(exception);
    Py_DECREF(type);
    return FIRTH_BAD_INPUT;
}

firth_status firth_py_compute_row(void *hook, const firth_row *row, const firth_data *inputs,
                                  firth_data *result, firth_error *error) {
    PyGILState_STATE state = PyGILState_Ensure();
    PyObject *value = call_hook(hook, row, inputs);
    firth_data given;
    const firth_port_info info = {.name = "the callback's result", .dtype = result->dtype};
    PyArrayObject *array = value ? firth_py_view(value, &info, &given) : NULL;
    firth_status status = array ? FIRTH_OK : keep_exception(hook, row, error);
    if (array) {
        *result = given;
        status = firth_size_row(row, result, error);
    }
    if (array && status == FIRTH_OK && PyArray_NBYTES(array))
        memcpy(result->elements, given.elements, (size_t)PyArray_NBYTES(array));
    Py_XDECREF(array);
    Py_XDECREF(value);
    PyGILState_Release(state);
    return status;
}

static PyObject *draw(PyObject *Py_UNUSED(module), PyObject *arguments) {
    unsigned long long key, index;
    if (!PyArg_ParseTuple(arguments, "KK", &key, &index)) return NULL;
    return PyFloat_FromDouble(firth_draw_uniform(&(firth_row){.key = key}, index));
}

/* Iterators. The package closes each, and uses it on one thread at a time. */

static const char capsule_name[] = "firth_iterator";

static int to_iterator(PyObject *capsule, void *iterator) {
    *(firth_iterator **)iterator = PyCapsule_GetPointer(capsule, capsule_name);
    return *(firth_iterator **)iterator != NULL;
}

static PyObject *wrap(const firth_frame *frame, const firth_batching *batching) {
    firth_iterator *iterator;
    firth_error error;
    firth_status status = firth_open_iterator(frame, batching, &iterator, &error);
    if (status != FIRTH_OK) return firth_py_raise(status, &error);
    PyObject *opened = Py_BuildValue("NL", PyCapsule_New(iterator, capsule_name, NULL),
                                     (long long)firth_batch_count(iterator));
    if (!opened) firth_close_iterator(iterator, NULL);
    return opened;
}

static PyObject *open_iterator(PyObject *Py_UNUSED(module), PyObject *arguments) {
    const firth_frame *frame;
    firth_py_names names = {0};
    firth_batching b = {0};
    int evaluation;
    if (!PyArg_ParseTuple(arguments, "O&O&LidiiKpiiL", firth_py_to_frame, &frame, firth_py_to_names,
                          &names, &b.size, &b.last, &b.padding, &b.rank, &b.ranks, &b.seed,
                          &evaluation, &b.prefetch, &b.workers, &b.epochs))
        return NULL;
    b.columns = names.items;
    b.column_count = names.count;
    b.evaluation = evaluation;
    PyObject *opened = wrap(frame, &b);
    firth_py_free_names(&names);
    return opened;
}

static PyObject *close_iterator(PyObject *Py_UNUSED(module), PyObject *capsule) {
    firth_iterator *iterator;
    if (!to_iterator(capsule, (void *)&iterator)) return NULL;
    firth_error error;
    PyThreadState *thread = PyEval_SaveThread();
    firth_status status = firth_close_iterator(iterator, &error);
    PyEval_RestoreThread(thread);
    if (status == FIRTH_OK) PyCapsule_SetName(capsule, "closed");
    return firth_py_none_or_raise(status, &error);
}

static PyObject *copy_or_none(const firth_data *data) {
    return data->dtype ? firth_py_copy(data) : Py_NewRef(Py_None);
}

static PyObject *copy_all(const firth_data *tensors, int count) {
    PyObject *tuple = PyTuple_New(count);
    for (int i = 0; tuple && i < count; i++)
        firth_py_set_item(&tuple, i, copy_or_none(&tensors[i]));
    return tuple;
}

static PyObject *take_batch(PyObject *Py_UNUSED(module), PyObject *arguments) {
    firth_iterator *iterator;
    int moves;
    if (!PyArg_ParseTuple(arguments, "O&p", to_iterator, &iterator, &moves)) return NULL;
    const firth_batch *batch;
    firth_error error;
    PyThreadState *thread = PyEval_SaveThread();
    firth_status status = (moves ? firth_next_batch : firth_peek_batch)(iterator, &batch, &error);
    PyEval_RestoreThread(thread);
    if (!batch) return firth_py_none_or_raise(status, &error);
    PyObject *columns = copy_all(batch->columns, batch->column_count);
    if (!columns) return NULL;
    firth_data rows = {FIRTH_INT64, 1, {batch->count}, .elements = (void *)batch->rows};
    return Py_BuildValue("NNNN(LL)LL", columns, copy_all(batch->masks, batch->column_count),
                         copy_or_none(&batch->mask), firth_py_copy(&rows),
                         (long long)batch->cursor.epoch, (long long)batch->cursor.position,
                         (long long)batch->all_rows, (long long)batch->first_row);
}

static PyObject *seek(PyObject *Py_UNUSED(module), PyObject *arguments) {
    firth_iterator *iterator;
    firth_cursor cursor;
    if (!PyArg_ParseTuple(arguments, "O&LL", to_iterator, &iterator, &cursor.epoch,
                          &cursor.position))
        return NULL;
    firth_error error;
    PyThreadState *thread = PyEval_SaveThread();
    firth_status status = firth_seek_cursor(iterator, cursor, &error);
    PyEval_RestoreThread(thread);
    return firth_py_none_or_raise(status, &error);
}

static PyObject *tell(PyObject *Py_UNUSED(module), PyObject *capsule) {
    firth_iterator *iterator;
    if (!to_iterator(capsule, (void *)&iterator)) return NULL;
    firth_cursor cursor = firth_tell_cursor(iterator);
    return Py_BuildValue("LL", (long long)cursor.epoch, (long long)cursor.position);
}

static PyObject *failed_row(PyObject *Py_UNUSED(module), PyObject *capsule) {
    firth_iterator *iterator;
    if (!to_iterator(capsule, (void *)&iterator)) return NULL;
    return PyLong_FromLongLong(firth_failed_row(iterator));
}

bool firth_py_add_iterator_functions(PyObject *module) {
    static PyMethodDef functions[] = {
        {"draw", draw, METH_VARARGS, NULL},
        {"open_iterator", open_iterator, METH_VARARGS, NULL},
        {"close_iterator", close_iterator, METH_O, NULL},
        {"take_batch", take_batch, METH_VARARGS, NULL},
        {"seek", seek, METH_VARARGS, NULL},
        {"tell", tell, METH_O, NULL},
        {"failed_row", failed_row, METH_O, NULL},
        {0},
    };
    return PyModule_AddFunctions(module, functions) == 0;
}
