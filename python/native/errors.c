/* Exceptions, whose classes are written in Python. */
#include "native.h"

PyObject *firth_py_call(const char *module, const char *function, PyObject *arguments) {
    PyObject *imported = arguments ? PyImport_ImportModule(module) : NULL;
    PyObject *callable = imported ? PyObject_GetAttrString(imported, function) : NULL;
    PyObject *result = callable ? PyObject_CallObject(callable, arguments) : NULL;
    Py_XDECREF(callable);
    Py_XDECREF(imported);
    Py_XDECREF(arguments);
    return result;
}

static PyObject *raise_from(PyObject *arguments) {
    PyObject *exception = firth_py_call("firth._errors", "from_status", arguments);
    if (exception) PyErr_SetObject((PyObject *)Py_TYPE(exception), exception);
    Py_XDECREF(exception);
    return NULL;
}

PyObject *firth_py_message(const firth_error *error) {
    const char *text = error->message;
    return PyUnicode_DecodeUTF8(text, (Py_ssize_t)strlen(text), "backslashreplace");
}

PyObject *firth_py_raise(firth_status status, const firth_error *error) {
    return raise_from(Py_BuildValue("iN", status, firth_py_message(error)));
}

PyObject *firth_py_none_or_raise(firth_status status, const firth_error *error) {
    return status == FIRTH_OK ? Py_NewRef(Py_None) : firth_py_raise(status, error);
}

PyObject *firth_py_refuse(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    PyObject *message = PyUnicode_FromFormatV(format, arguments);
    va_end(arguments);
    return raise_from(Py_BuildValue("iN", FIRTH_BAD_INPUT, message));
}
