/* The type Module: loading and inspecting. firth/_native.pyi gives its Python types. */
#define FIRTH_IMPORTS_NUMPY
#include "native.h"

#define FULL_NAME "firth._native"

typedef const firth_port_info *info_getter(const firth_module *module, int index);

PyObject *firth_py_decode(const char *name) {
    if (!name) Py_RETURN_NONE;
    return PyUnicode_DecodeUTF8(name, (Py_ssize_t)strlen(name), "surrogateescape");
}

/* Takes the item, which may be NULL. A failure clears the list. */
static void append(PyObject **list, PyObject *item) {
    if (!item || PyList_Append(*list, item) < 0) Py_CLEAR(*list);
    Py_XDECREF(item);
}

static PyObject *describe_shape(const firth_port_info *info) {
    if (info->rank == FIRTH_UNKNOWN_RANK) Py_RETURN_NONE;
    PyObject *shape = PyList_New(0);
    for (int axis = 0; shape && axis < info->rank; axis++)
        append(&shape, info->shape[axis] == FIRTH_UNKNOWN_EXTENT
                           ? firth_py_decode(info->labels[axis])
                           : PyLong_FromLongLong(info->shape[axis]));
    return shape;
}

static PyObject *describe_all(const firth_module *module, info_getter *info_at, int count) {
    PyObject *list = PyList_New(0);
    for (int i = 0; list && i < count; i++) {
        const firth_port_info *info = info_at(module, i);
        append(&list, Py_BuildValue("NiNN", firth_py_decode(info->name), info->dtype,
                                    describe_shape(info), PyBool_FromLong(info->is_optional)));
    }
    return list;
}

static PyObject *describe(PyObject *object, PyObject *Py_UNUSED(nothing)) {
    const firth_py_module *self = (const firth_py_module *)object;
    return Py_BuildValue("NN", describe_all(self->module, firth_input_at, self->input_count),
                         describe_all(self->module, firth_result_at, self->result_count));
}

/* Of a network, how many inputs are streams and which results are endless. Otherwise None. */
static PyObject *describe_network(PyObject *object, PyObject *Py_UNUSED(nothing)) {
    const firth_py_module *self = (const firth_py_module *)object;
    if (!firth_is_network(self->module)) Py_RETURN_NONE;
    int streams = 0;
    for (int i = 0; i < self->input_count; i++)
        streams += !firth_input_at(self->module, i)->is_table;
    PyObject *endless = PyList_New(0);
    for (int i = 0; endless && i < self->result_count; i++)
        append(&endless, PyBool_FromLong(firth_result_at(self->module, i)->is_endless));
    return Py_BuildValue("iN", streams, endless);
}

static PyObject *list_unused(PyObject *object, PyObject *Py_UNUSED(nothing)) {
    const firth_py_module *self = (const firth_py_module *)object;
    PyObject *names = PyList_New(0);
    for (int i = 0; names && i < self->input_count; i++) {
        const firth_port_info *info = firth_input_at(self->module, i);
        if (info->is_unused) append(&names, firth_py_decode(info->name));
    }
    return names;
}

/* A copy of each weight that a derivative is taken for, by name. */
static PyObject *copy_weights(PyObject *object, PyObject *Py_UNUSED(nothing)) {
    const firth_py_module *self = (const firth_py_module *)object;
    PyObject *pairs = PyList_New(0);
    for (int i = 0; pairs && i < self->input_count; i++) {
        const firth_port_info *info = firth_input_at(self->module, i);
        if (!info->initial) continue;
        int type = info->dtype == FIRTH_FLOAT32 ? NPY_FLOAT32 : NPY_FLOAT64;
        PyArrayObject *array =
            (PyArrayObject *)PyArray_SimpleNew(info->rank, (const npy_intp *)info->shape, type);
        if (array) memcpy(PyArray_DATA(array), info->initial, (size_t)PyArray_NBYTES(array));
        append(&pairs, Py_BuildValue("NN", firth_py_decode(info->name), array));
    }
    return pairs;
}

static PyObject *index_names(const firth_module *module, info_getter *info_at, int count) {
    PyObject *indices = PyDict_New();
    for (int i = 0; indices && i < count; i++) {
        PyObject *name = firth_py_decode(info_at(module, i)->name), *index = PyLong_FromLong(i);
        if (name) PyUnicode_InternInPlace(&name);
        if (!name || !index || PyDict_SetItem(indices, name, index) < 0) Py_CLEAR(indices);
        Py_XDECREF(name);
        Py_XDECREF(index);
    }
    return indices;
}

static bool install(firth_py_module *self, firth_module *module, firth_target target) {
    if (self->module) return firth_py_refuse("this object is already loaded");
    int inputs = firth_input_count(module), results = firth_result_count(module);
    Py_XSETREF(self->inputs, index_names(module, firth_input_at, inputs));
    if (!self->inputs) return false;
    Py_XSETREF(self->results, index_names(module, firth_result_at, results));
    if (!self->results) return false;
    self->module = module;
    self->target = target;
    self->input_count = inputs;
    self->result_count = results;
    return true;
}

static bool load(void *self, const firth_config *config) {
    firth_module *module;
    firth_error error;
    PyThreadState *thread = PyEval_SaveThread();
    firth_status status = firth_open_module(config, &module, &error);
    PyEval_RestoreThread(thread);
    if (status != FIRTH_OK) return firth_py_raise(status, &error);
    if (install(self, module, config->target)) return firth_py_warn_if_on_host(self);
    firth_close_module(module);
    return false;
}

static int initialise(PyObject *self, PyObject *arguments, PyObject *Py_UNUSED(keywords)) {
    PyObject *config;
    if (!PyArg_ParseTuple(arguments, "O!", &PyTuple_Type, &config)) return -1;
    return firth_py_with_config(config, load, self) ? 0 : -1;
}

static void deallocate(PyObject *object) {
    firth_py_module *self = (firth_py_module *)object;
    PyTypeObject *type = Py_TYPE(object);
    firth_close_module(self->module);
    Py_XDECREF(self->inputs);
    Py_XDECREF(self->results);
    type->tp_free(object);
    Py_DECREF(type);
}

/* Python takes these tables without const, and writes only to the module's definition. */
static const PyMethodDef methods[] = {
    {"run", (PyCFunction)(void (*)(void))firth_py_run, METH_FASTCALL | METH_KEYWORDS,
     "run($self, output_names, input_feed, run_options=None)\n--\n\n"
     "Gives a list of the named outputs, or of all for None, from inputs given by name."},
    {"_run_network", firth_py_run_network, METH_O, NULL},
    {"_describe", describe, METH_NOARGS, NULL},
    {"_describe_network", describe_network, METH_NOARGS, NULL},
    {"_list_unused", list_unused, METH_NOARGS, NULL},
    {"_copy_weights", copy_weights, METH_NOARGS, NULL},
    {0},
};

static PyObject *make_type(void) {
    PyType_Slot slots[] = {
        {Py_tp_init, (void *)initialise},
        {Py_tp_dealloc, (void *)deallocate},
        {Py_tp_methods, (void *)methods},
        {0},
    };
    return PyType_FromSpec(&(PyType_Spec){FULL_NAME ".Module", sizeof(firth_py_module), 0,
                                          Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE, slots});
}

PyMODINIT_FUNC PyInit__native(void) {
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = FULL_NAME, .m_size = -1};
    import_array();
    PyObject *module = PyModule_Create(&definition), *type = module ? make_type() : NULL;
    PyObject *flow_type = type ? firth_py_flow_type(module, FULL_NAME ".Flow") : NULL;
    if (!flow_type || PyModule_AddObjectRef(module, "Module", type) < 0 ||
        PyModule_AddObjectRef(module, "Flow", flow_type) < 0 ||
        !firth_py_add_frame_functions(module) || !firth_py_add_iterator_functions(module) ||
        !firth_py_add_trainer_functions(module) || !firth_py_add_device_functions(module) ||
        PyModule_AddStringConstant(module, "version", firth_version()) < 0)
        Py_CLEAR(module);
    Py_XDECREF(flow_type);
    Py_XDECREF(type);
    return module;
}
