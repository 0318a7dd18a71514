#include "driver/load/record.h"

#include <string.h>

static void transfer(firth_record *r, void *bytes, size_t size) {
    if (r->out) {
        firth_append(r->out, bytes, size);
    } else {
        memcpy(bytes, r->in, size);
        r->in += size;
    }
}

#define TRANSFER(r, value) transfer(r, &(value), sizeof(value))

/* Transfers the length of a list, whose items are then to be transferred in turn. */
#define TRANSFER_COUNT(r, list)                                                                    \
    do {                                                                                           \
        TRANSFER(r, (list).count);                                                                 \
        if (!(r)->out)                                                                             \
            (list).items = FIRTH_NEW_ARRAY((r)->arena, __typeof__(*(list).items), (list).count);   \
    } while (0)

static void transfer_string(firth_record *r, const char **string) {
    size_t size = r->out && *string ? strlen(*string) + 1 : 0;
    TRANSFER(r, size);
    if (!r->out) *string = size ? firth_allocate(r->arena, size, 1) : NULL;
    if (size) transfer(r, (char *)*string, size);
}

static void transfer_strings(firth_record *r, firth_strings *strings) {
    TRANSFER_COUNT(r, *strings);
    FIRTH_EACH (string, *strings)
        transfer_string(r, string);
}

static void transfer_location(firth_record *r, firth_location *location) {
    bool is_model = r->out && location->file && strcmp(location->file, r->model) == 0;
    TRANSFER(r, is_model);
    if (is_model)
        location->file = r->model;
    else
        transfer_string(r, &location->file);
    TRANSFER(r, location->line);
    TRANSFER(r, location->column);
    transfer_string(r, &location->node);
}

static void transfer_ports(firth_record *r, firth_tensor_ports *ports) {
    TRANSFER_COUNT(r, *ports);
    FIRTH_EACH (port, *ports) {
        transfer_string(r, &port->name);
        TRANSFER(r, port->dtype);
        TRANSFER(r, port->rank);
        TRANSFER(r, port->is_sized_by_data);
        TRANSFER(r, port->is_written);
        TRANSFER(r, port->is_unused);
        TRANSFER(r, port->role);
        for (int axis = 0; axis < port->rank; axis++) {
            TRANSFER(r, port->axes[axis].extent);
            TRANSFER(r, port->axes[axis].size);
            transfer_string(r, &port->axes[axis].label);
        }
    }
}

void firth_transfer_declared(firth_record *r, firth_onnx_ports *ports, firth_strings *files,
                             firth_metadata *metadata) {
    transfer_ports(r, &ports->inputs);
    transfer_ports(r, &ports->optional);
    transfer_ports(r, &ports->results);
    TRANSFER(r, ports->has_loop);
    transfer_strings(r, files);
    transfer_strings(r, &metadata->keys);
    transfer_strings(r, &metadata->values);
}

void firth_transfer_program(firth_record *r, firth_program *program, firth_needs *needs) {
    transfer_location(r, &program->location);
    transfer_strings(r, &program->sizes);
    transfer_ports(r, &program->inputs);
    transfer_ports(r, &program->results);
    TRANSFER_COUNT(r, program->faults);
    FIRTH_EACH (fault, program->faults) {
        transfer_location(r, &fault->location);
        transfer_string(r, &fault->text);
        TRANSFER(r, fault->is_assumption);
    }
    TRANSFER_COUNT(r, *needs);
    FIRTH_EACH (need, *needs) {
        transfer_string(r, &need->input);
        TRANSFER(r, need->needs_elements);
    }
}
