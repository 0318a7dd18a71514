/* A description is its header, four strings that are empty where they are missing, and the names.
 */
#include "watch/site.h"

#include "ir/expression.h"
#include "ir/external.h"

#include <string.h>
#include <xxhash.h>

firth_site_header firth_read_site_header(const void *description) {
    firth_site_header header;
    memcpy(&header, description, sizeof header);
    return header;
}

static const char *take_string(const char **at) {
    const char *string = *at;
    *at += strlen(string) + 1;
    return *string ? string : NULL;
}

firth_site firth_read_site(const void *description) {
    firth_site_header header = firth_read_site_header(description);
    const char *start = description, *at = start + sizeof header;
    firth_site site = {(firth_site_kind)header.kind,
                       {take_string(&at), header.line, header.column, NULL},
                       .type = (firth_type)header.type,
                       .half = (firth_dtype)header.half,
                       .rank = header.rank};
    site.location.node = take_string(&at);
    site.name = take_string(&at);
    site.tainted = take_string(&at);
    site.names = (firth_bytes){at, (size_t)(start + header.size - at)};
    return site;
}

const char *firth_next_name(firth_site site, const char *name) {
    size_t at = name ? (size_t)(name - site.names.start) + strlen(name) + 1 : 0;
    return at < site.names.length ? site.names.start + at : NULL;
}

firth_sites firth_start_sites(firth_code *c) {
    firth_variable *table =
        firth_new_buffer(c, "sites", FIRTH_U8, 1, FIRTH_ARGUMENTS(firth_index(c, 0)));
    table->role = FIRTH_DATA;
    return (firth_sites){c, table, {.arena = c->pool->arena}};
}

static void add_string(firth_text *text, const char *string) {
    firth_append(text, string ? string : "", string ? strlen(string) + 1 : 1);
}

firth_node *firth_add_site(firth_sites *sites, firth_site site) {
    firth_text *text = &sites->bytes;
    size_t start = text->length;
    firth_site_header header = {.kind = site.kind,
                                .line = site.location.line,
                                .column = site.location.column,
                                .type = site.type,
                                .half = site.half,
                                .rank = site.rank};
    firth_append(text, (const char *)&header, sizeof header);
    add_string(text, site.location.file);
    add_string(text, site.location.node);
    add_string(text, site.name);
    add_string(text, site.tainted);
    if (site.names.length) firth_append(text, site.names.start, site.names.length);
    header.size = (int32_t)(text->length - start);
    header.key = XXH3_64bits_withSeed(text->bytes + start, (size_t)header.size, start);
    memcpy(text->bytes + start, &header, sizeof header);

    firth_code *c = sites->code;
    sites->table->table = text->bytes;
    sites->table->extents[0] = firth_index(c, (int64_t)text->length);
    return firth_address(c, sites->table, firth_index(c, (int64_t)start));
}

firth_node *firth_add_hook(firth_code *c, firth_block *block, const char *name, firth_type type,
                           firth_node *const *arguments) {
    firth_external *hook = FIRTH_NEW(c->pool->arena, firth_external);
    hook->name = hook->symbol = firth_format(c->pool->arena, "firth_hook_%s", name);
    firth_step *call = firth_add_step(c, block, (firth_step){FIRTH_STEP_CALL, .external = hook});
    for (; arguments && *arguments; arguments++)
        FIRTH_PUSH(c->arena, call->arguments, *arguments);
    if (type != FIRTH_VOID)
        call->target = firth_value_of(c, firth_new_variable(c, name, FIRTH_TEMPORARY, type));
    return call->target;
}

static firth_block add_before_returns(firth_code *c, firth_block block, firth_block steps) {
    firth_block result = {0};
    FIRTH_EACH (each, block) {
        if ((*each)->kind == FIRTH_STEP_RETURN) firth_add_steps(c, &result, steps);
        firth_step *step = firth_add_step(c, &result, **each);
        step->body = add_before_returns(c, step->body, steps);
        step->other = add_before_returns(c, step->other, steps);
    }
    return result;
}

firth_block firth_add_at_exits(firth_code *c, firth_block block, firth_block steps) {
    firth_block result = add_before_returns(c, block, steps);
    firth_add_steps(c, &result, steps);
    return result;
}
