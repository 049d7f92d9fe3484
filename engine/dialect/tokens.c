/* Cuts device code into preprocessing tokens. */
#include "engine/dialect/tokens.h"

static bool is_in_name(char letter)
{
    return g_ascii_isalnum(letter) || letter == '_' || letter & 0x80;
}

/* Of a backslash that joins two lines, or 0. */
static int splice_length(const char *at)
{
    if (*at != '\\')
        return 0;
    const size_t blanks = strspn(at + 1, " \t\r");
    return at[1 + blanks] == '\n' ? (int)blanks + 2 : 0;
}

/* The end of a comment or a quoted text, of which `at` is the inside. */
static const char *past_closing(const char *at, const char *closing)
{
    const bool is_comment = *closing == '*' || *closing == '\n';
    for (; *at && (*at != '\n' || *closing == '*'); at++) {
        if (strncmp(at, closing, strlen(closing)) == 0)
            return at + strlen(closing);
        if (splice_length(at))
            at += splice_length(at) - 1;
        else if (*at == '\\' && at[1] && !is_comment)
            at++;
    }
    return at;
}

/* `at` itself where a token or the end of a line stands. */
static const char *past_blank(const char *at)
{
    if (at[0] == '/' && (at[1] == '/' || at[1] == '*'))
        return past_closing(at + 2, at[1] == '/' ? "\n" : "*/");
    return at + (g_ascii_isspace(*at) && *at != '\n' ? 1 : splice_length(at));
}

static const char *past_token(const char *at)
{
    if (*at == '"' || *at == '\'')
        return past_closing(at + 1, *at == '"' ? "\"" : "'");
    const bool is_number = g_ascii_isdigit(at[*at == '.']);
    if (!is_number && !is_in_name(*at))
        return at + (strncmp(at, "...", 3) == 0                               ? 3
                     : strncmp(at, "##", 2) == 0 || strncmp(at, "->", 2) == 0 ? 2
                                                                              : 1);
    while (is_in_name(*at) || (is_number && *at == '.'))
        at++;
    return at;
}

/* The number of the line after the directive that starts at `first`, or else `line`. */
static int line_after(const GArray *tokens, guint first, int line)
{
    if (!token_at(tokens, first)->opens || !token_is(token_at(tokens, first + 1), "line"))
        return line;
    return (int)MIN(g_ascii_strtoull(token_at(tokens, first + 2)->text, NULL, 10), G_MAXINT / 2);
}

GArray *tokens_of(const char *source)
{
    GArray *tokens = g_array_new(FALSE, FALSE, sizeof(token));
    guint first = 0; /* of the line */
    int line = 1;
    for (const char *at = source, *end; *at; at = end) {
        end = past_blank(at);
        if (*at == '\n') {
            line = line_after(tokens, first, line + 1);
            first = tokens->len;
            end++;
            continue;
        }
        if (end == at) {
            end = past_token(at);
            const bool opens = first == tokens->len && *at == '#';
            const token next = {at,    (int)(end - at),
                                line,  tokens->len,
                                opens, opens || token_at(tokens, first)->opens};
            g_array_append_val(tokens, next);
        }
        for (; at < end; at++)
            line += *at == '\n';
    }
    return tokens;
}

bool token_is_any(const token *self, const char *const *texts)
{
    while (*texts && !token_is(self, *texts))
        texts++;
    return *texts;
}

bool token_is_name(const token *self)
{
    return self->length && is_in_name(*self->text) && !g_ascii_isdigit(*self->text);
}

guint token_hash(const void *self)
{
    const token *word = self;
    guint hash = 0;
    for (int place = 0; place < word->length; place++)
        hash = hash * 33 + (guchar)word->text[place];
    return hash;
}

gboolean token_equal(const void *first, const void *second)
{
    const token *a = first, *b = second;
    return a->length == b->length && memcmp(a->text, b->text, a->length) == 0;
}

guint tokens_run_end(const GArray *tokens, guint first)
{
    guint end = first + 1;
    while (end < tokens->len && !token_at(tokens, end)->opens &&
           token_at(tokens, end)->directive == token_at(tokens, first)->directive)
        end++;
    return end;
}
