/* The templates in emit/prelude, and their instances. docs/prelude.md gives the notation. */
#ifndef FIRTH_EMIT_PRELUDE_TEMPLATE_H
#define FIRTH_EMIT_PRELUDE_TEMPLATE_H

#include "base/cpu.h"
#include "base/text.h"

/* One name that a template defines. */
typedef struct firth_template {
    const char *pattern;      /* the name, with a star in place of a suffix such as f32x8 */
    const char *argument;     /* for $A */
    firth_strings conditions; /* each a list of traits between commas, of which one must hold */
    const char *body;
} firth_template;

typedef FIRTH_LIST(firth_template) firth_templates;

typedef struct firth_definition {
    const char *text; /* NULL if no template has the name */
    bool is_outside;  /* it belongs before the section, where any processor can run it */
} firth_definition;

firth_templates firth_read_templates(firth_arena *arena);

/* From the first template that has the name and whose conditions hold. */
firth_definition firth_instantiate(firth_arena *arena, firth_templates templates,
                                   const firth_cpu *cpu, const char *name);

#endif
