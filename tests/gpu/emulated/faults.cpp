#include "faults.h"

#include <cstdio>
#include <cstdlib>
#include <map>
#include <string>

std::recursive_mutex one_call_at_a_time;

// Never destroyed, since a program may call from its own destructors.
static auto &counts = *new std::map<std::string, long>{{"live", 0}};

static struct Fault {
    char name[64] = "";
    int nth = 0, status = 0;

    Fault() {
        if (const char *asked = getenv("EMULATED_FAULT"))
            REQUIRE(sscanf(asked, "%63[^:]:%d:%d", name, &nth, &status) == 3);
    }
} fault;

void emulated_fail(const char *name, int nth, int status) {
    snprintf(fault.name, sizeof fault.name, "%s", name);
    fault.nth = nth;
    fault.status = status;
}

int emulated_is_fault_pending() {
    return fault.nth > 0;
}

long emulated_count(const char *name) {
    return counts[name];
}

void add_to_count(const char *name, long change) {
    counts[name] += change;
}

int requested_fault(const char *name) {
    if (fault.nth <= 0 || (*fault.name && std::string(name) != fault.name)) return 0;
    return --fault.nth ? 0 : fault.status;
}

void broken_rule(const char *function, const char *rule) {
    fprintf(stderr, "the stand-in's %s requires: %s\n", function, rule);
    abort();
}

long setting(const char *variable, long otherwise) {
    const char *value = getenv(variable);
    return value ? atol(value) : otherwise;
}

__attribute__((destructor)) static void write_counts() {
    const char *path = getenv("EMULATED_COUNTS");
    FILE *file = path ? fopen(path, "w") : nullptr;
    if (!file) return;
    char separator = '{';
    for (const auto &[name, count] : counts) {
        fprintf(file, "%c\"%s\": %ld", separator, name.c_str(), count);
        separator = ',';
    }
    fprintf(file, "}\n");
    fclose(file);
}
