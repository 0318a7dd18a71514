/* The type Flow, over firth_flow. The package's Flow holds the lock, and decides what to raise. */
#include "native.h"

#include "run/bindings.h"

typedef struct flow_object {
    PyObject ob_base;
    firth_flow *flow;
    firth_py_module *owner;
    PyObject *tables; /* a list of the arrays that the flow reads */
} flow_object;

static bool view_tables(flow_object *self, PyObject *values, firth_data *data) {
    for (int i = 0; i < self->owner->input_count; i++) {
        PyObject *value = PyTuple_GetItem(values, i);
        if (value == Py_None) continue;
        const firth_port_info *info = firth_input_at(self->owner->module, i);
        PyObject *array = value ? (PyObject *)firth_py_view(value, info, &data[i]) : NULL;
        bool is_kept = array && PyList_Append(self->tables, array) == 0;
        Py_XDECREF(array);
        if (!is_kept) return false;
    }
    return true;
}

static bool start(flow_object *self, const firth_data *inputs) {
    firth_error error;
    PyThreadState *thread = PyEval_SaveThread();
    firth_status status = firth_open_flow(self->owner->module, inputs, &self->flow, &error);
    PyEval_RestoreThread(thread);
    return status == FIRTH_OK || firth_py_raise(status, &error);
}

/* Takes a Module, and a tuple with a table or None for each of its inputs. */
static int initialise(PyObject *object, PyObject *arguments, PyObject *Py_UNUSED(keywords)) {
    flow_object *self = (flow_object *)object;
    PyObject *module = PyType_GetModule(Py_TYPE(object)), *owner, *values;
    PyObject *owner_type = module ? PyObject_GetAttrString(module, "Module") : NULL;
    bool is_parsed = owner_type && PyArg_ParseTuple(arguments, "O!O!", owner_type, &owner,
                                                    &PyTuple_Type, &values);
    Py_XDECREF(owner_type);
    if (!is_parsed) return -1;
    if (self->owner) return firth_py_refuse("this flow has been opened before") ? 0 : -1;
    self->owner = (firth_py_module *)Py_NewRef(owner);
    self->tables = PyList_New(0);
    firth_data *inputs = PyMem_Calloc((size_t)self->owner->input_count, sizeof *inputs);
    bool is_open = self->tables && (inputs || PyErr_NoMemory()) &&
                   view_tables(self, values, inputs) && start(self, inputs);
    PyMem_Free(inputs);
    return is_open ? 0 : -1;
}

/* The status, and its message or "". */
static PyObject *outcome(firth_status status, const firth_error *error) {
    return Py_BuildValue("iN", status, status ? firth_py_message(error) : PyUnicode_New(0, 0));
}

static PyArrayObject *view_tokens(const flow_object *self, PyObject *arguments, int *input,
                                  firth_data *tokens) {
    PyObject *value;
    if (!PyArg_ParseTuple(arguments, "iO", input, &value)) return NULL;
    const firth_port_info *info = self->flow ? firth_input_at(self->owner->module, *input) : NULL;
    if (info) return firth_py_view(value, info, tokens);
    firth_py_refuse("the flow has no input %d", *input);
    return NULL;
}

/* Gives the dense array of the tokens, and pushes none of them. */
static PyObject *check(PyObject *object, PyObject *arguments) {
    const flow_object *self = (const flow_object *)object;
    int input;
    firth_data tokens;
    PyArrayObject *array = view_tokens(self, arguments, &input, &tokens);
    firth_error error;
    firth_status status = array ? firth_check_push(self->flow, input, &tokens, &error) : FIRTH_OK;
    if (status == FIRTH_OK) return (PyObject *)array;
    Py_DECREF(array);
    return firth_py_raise(status, &error);
}

static PyObject *push(PyObject *object, PyObject *arguments) {
    const flow_object *self = (const flow_object *)object;
    int input;
    firth_data tokens;
    PyArrayObject *array = view_tokens(self, arguments, &input, &tokens);
    if (!array) return NULL;
    firth_error error;
    PyThreadState *thread = PyEval_SaveThread();
    firth_status status = firth_push_tokens(self->flow, input, &tokens, &error);
    PyEval_RestoreThread(thread);
    Py_DECREF(array);
    return outcome(status, &error);
}

static PyObject *end(PyObject *object, PyObject *arguments) {
    int input;
    if (!PyArg_ParseTuple(arguments, "i", &input)) return NULL;
    firth_error error;
    PyThreadState *thread = PyEval_SaveThread();
    firth_status status = firth_end_input(((flow_object *)object)->flow, input, &error);
    PyEval_RestoreThread(thread);
    return outcome(status, &error);
}

/* Into a new dense array of the result's tokens. */
static PyObject *pull(PyObject *object, PyObject *arguments) {
    int result;
    PyArrayObject *room;
    if (!PyArg_ParseTuple(arguments, "iO!", &result, &PyArray_Type, &room)) return NULL;
    void *tokens = PyArray_DATA(room);
    int64_t most = PyArray_DIM(room, 0), count;
    firth_error error;
    PyThreadState *thread = PyEval_SaveThread();
    firth_status status =
        firth_pull_tokens(((flow_object *)object)->flow, result, tokens, most, &count, &error);
    PyEval_RestoreThread(thread);
    return Py_BuildValue("LN", (long long)count, outcome(status, &error));
}

static PyObject *awaited(PyObject *object, PyObject *Py_UNUSED(nothing)) {
    return PyLong_FromLong(firth_awaited_input(((flow_object *)object)->flow));
}

static PyObject *is_over(PyObject *object, PyObject *arguments) {
    int result;
    if (!PyArg_ParseTuple(arguments, "i", &result)) return NULL;
    return PyBool_FromLong(firth_is_result_over(((flow_object *)object)->flow, result));
}

static void deallocate(PyObject *object) {
    flow_object *self = (flow_object *)object;
    PyTypeObject *type = Py_TYPE(object);
    firth_close_flow(self->flow);
    Py_XDECREF(self->tables);
    Py_XDECREF(self->owner);
    type->tp_free(object);
    Py_DECREF(type);
}

static const PyMethodDef methods[] = {
    {"check", check, METH_VARARGS, NULL},
    {"push", push, METH_VARARGS, NULL},
    {"end", end, METH_VARARGS, NULL},
    {"pull", pull, METH_VARARGS, NULL},
    {"awaited", awaited, METH_NOARGS, NULL},
    {"is_over", is_over, METH_VARARGS, NULL},
    {0},
};

PyObject *firth_py_flow_type(PyObject *module, const char *name) {
    PyType_Slot slots[] = {
        {Py_tp_init, (void *)initialise},
        {Py_tp_dealloc, (void *)deallocate},
        {Py_tp_methods, (void *)methods},
        {0},
    };
    return PyType_FromModuleAndSpec(
        module, &(PyType_Spec){name, sizeof(flow_object), 0, Py_TPFLAGS_DEFAULT, slots}, NULL);
}
