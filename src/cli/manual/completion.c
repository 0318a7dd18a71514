/* Each shell offers the commands, a command's options, an option's choices, and otherwise files.
 * The arguments of cc are the C compiler's, so they get only files. */
#include "cli/commands.h"
#include "cli/manual/manual.h"
#include "cli/options/flag.h"

#include "base/words.h"

#include <string.h>

/* One row for each name. */
static firth_flags offered_flags(firth_arena *arena, const firth_subcommand *command) {
    firth_flags all = firth_flags_of(arena, (int)command->verb & ~FIRTH_CC), offered = {0};
    FIRTH_EACH (flag, all)
        if (flag == all.items || strcmp(flag[-1]->name, (*flag)->name) != 0)
            FIRTH_PUSH(arena, offered, *flag);
    return offered;
}

static bool takes_path(const firth_flag *flag) {
    return flag->value && firth_matches(flag->value, "*FILE DIR PATH OUT.*");
}

/* With `replacement` in place of each `c`. */
static const char *replace(firth_arena *arena, const char *text, char c, const char *replacement) {
    firth_text out = {.arena = arena};
    for (; *text; text++)
        firth_append(&out, *text == c ? replacement : text, *text == c ? strlen(replacement) : 1);
    return firth_string(&out);
}

static const char *list_choices(firth_arena *arena, const firth_flag *flag) {
    return flag->choices ? replace(arena, flag->choices, ',', " ") : "";
}

/* As all three shells read it. */
static const char *quote(firth_arena *arena, const char *text) {
    return firth_format(arena, "'%s'", replace(arena, text, '\'', "'\\''"));
}

/* bash */

static void print_bash_command(firth_text *out, const firth_subcommand *command) {
    firth_flags flags = offered_flags(out->arena, command);
    FIRTH_EACH (flag, flags)
        if ((*flag)->choices)
            firth_print(out, "    '%s %s') words='%s' ;;\n", command->name, (*flag)->name,
                        list_choices(out->arena, *flag));
    firth_print(out, "    '%s '*) [[ $word == -* ]] && words='", command->name);
    FIRTH_EACH (flag, flags)
        firth_print(out, " %s", (*flag)->name);
    firth_print(out, "' ;;\n");
}

void firth_print_bash_completion(firth_text *out) {
    firth_print(out, "_firth() {\n"
                     "    local word=$2 before=$3 words=\n"
                     "    [[ $before == = ]] && before=${COMP_WORDS[COMP_CWORD - 2]}\n"
                     "    ((COMP_CWORD > 1)) && before=\"${COMP_WORDS[1]} $before\" || before=\n"
                     "    case $before in\n"
                     "    '' | 'help help') words='--help --version");
    for (const firth_subcommand *c = firth_subcommands; c->name; c++)
        firth_print(out, " %s", c->name);
    firth_print(out, "' ;;\n");
    for (const firth_subcommand *c = firth_subcommands; c->name; c++)
        print_bash_command(out, c);
    firth_print(out, "    esac\n"
                     "    mapfile -t COMPREPLY < <(compgen -W \"$words\" -- \"$word\")\n"
                     "}\n"
                     "complete -o default -F _firth firth\n");
}

/* zsh */

static const char *zsh_option(firth_arena *arena, const firth_flag *flag) {
    const char *help = replace(arena, replace(arena, flag->help, ']', "\\]"), ':', "\\:");
    if (!flag->value) return firth_format(arena, "%s[%s]", flag->name, help);
    const char *action = flag->choices      ? firth_format(arena, "(%s)", list_choices(arena, flag))
                         : takes_path(flag) ? "_files"
                                            : " ";
    return firth_format(arena, "*%s%s[%s]:%s:%s", flag->name, flag->name[1] == '-' ? "=" : "+",
                        help, flag->value, action);
}

void firth_print_zsh_completion(firth_text *out) {
    firth_arena *arena = out->arena;
    firth_print(out, "#compdef firth\n"
                     "if ((CURRENT == 2)); then\n"
                     "    local -a subcommands=(\n");
    for (const firth_subcommand *c = firth_subcommands; c->name; c++)
        firth_print(out, "        %s:%s\n", c->name, quote(arena, c->summary));
    firth_print(out, "    )\n"
                     "    _describe command subcommands\n"
                     "    return\n"
                     "fi\n"
                     "shift words\n"
                     "((CURRENT--))\n"
                     "case $words[1] in\n");
    for (const firth_subcommand *c = firth_subcommands; c->name; c++) {
        firth_print(out, "%s) _arguments \\\n", c->name);
        firth_flags flags = offered_flags(arena, c);
        FIRTH_EACH (flag, flags)
            firth_print(out, "    %s \\\n", quote(arena, zsh_option(arena, *flag)));
        firth_print(out, "    '*:file:{compset -P \"*=\"; _files}' ;;\n");
    }
    firth_print(out, "esac\n");
}

/* fish */

static void print_fish_option(firth_text *out, const char *command, const firth_flag *flag) {
    bool is_long = flag->name[1] == '-';
    firth_print(out, "complete -c firth -n '__fish_seen_subcommand_from %s' -%c %s -d %s", command,
                is_long ? 'l' : 's', flag->name + 1 + is_long, quote(out->arena, flag->help));
    if (flag->value) firth_print(out, takes_path(flag) ? " -r" : " -x");
    if (flag->choices) firth_print(out, " -a '%s'", list_choices(out->arena, flag));
    firth_print(out, "\n");
}

void firth_print_fish_completion(firth_text *out) {
    for (const firth_subcommand *c = firth_subcommands; c->name; c++) {
        firth_print(out, "complete -c firth -n __fish_use_subcommand -f -a %s -d %s\n", c->name,
                    quote(out->arena, c->summary));
        firth_flags flags = offered_flags(out->arena, c);
        FIRTH_EACH (flag, flags)
            print_fish_option(out, c->name, *flag);
    }
}
