#include "cli/report/json.h"

#include <math.h>

json_t *firth_text_as_json(firth_arena *arena, const char *text) {
    json_t *string = json_string(text);
    if (string) return string;
    firth_text escaped = {.arena = arena};
    for (const unsigned char *byte = (const unsigned char *)text; *byte; byte++)
        firth_print(&escaped, *byte < 0x80 ? "%c" : "\\x%02x", *byte);
    return json_string(firth_string(&escaped));
}

json_t *firth_site_as_json(firth_arena *arena, firth_site site) {
    firth_location at = site.location;
    json_t *object = json_object();
    if (at.file) json_object_set_new(object, "file", firth_text_as_json(arena, at.file));
    if (at.node) json_object_set_new(object, "node", firth_text_as_json(arena, at.node));
    if (at.line) {
        json_object_set_new(object, "line", json_integer(at.line));
        json_object_set_new(object, "column", json_integer(at.column));
    }
    if (site.name) json_object_set_new(object, "writes", firth_text_as_json(arena, site.name));
    json_t *fused = json_array();
    for (const char *node = NULL; (node = firth_next_name(site, node));)
        json_array_append_new(fused, firth_text_as_json(arena, node));
    if (site.names.length) json_object_set(object, "fused", fused);
    json_decref(fused);
    return object;
}

json_t *firth_count_as_json(double count) {
    return fabs(count) < 0x1p63 ? json_integer(llround(count)) : json_null();
}
