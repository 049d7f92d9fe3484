/* Reading YAML into a tree, and explaining the mistakes that people make in it. */
#include "engine/workflow/tree.h"

#include <yaml.h>

typedef struct {
    graph *memory;
    const char *text, *file;
    size_t length, fed; /* the text's bytes, and those that the parser has had */
    mr_error **error;
    yaml_parser_t parser;
    yaml_event_t event; /* the present one */
    GHashTable *anchors;
    int depth, flow_depth;
    int64_t weight;          /* of all so far */
    size_t line, line_start; /* the last line that was looked for, and its first byte */
} reader;

#define REFUSE(self, where, ...) error_set_at((self)->error, MR_INVALID, where, NULL, __VA_ARGS__)

/* The anchor or the tag of the value that an event starts. */
#define PROPERTY(event, name)                                                                      \
    (const char *)((event)->type == YAML_SCALAR_EVENT ? (event)->data.scalar.name                  \
                   : (event)->type == YAML_MAPPING_START_EVENT                                     \
                       ? (event)->data.mapping_start.name                                          \
                       : (event)->data.sequence_start.name)

static position position_of(const reader *self, yaml_mark_t mark)
{
    return (position){self->file, (int)mark.line + 1, (int)mark.column + 1};
}

static position position_of_byte(const reader *self, size_t offset)
{
    position where = {self->file, 1, 1};
    for (size_t place = 0; place < MIN(offset, self->length); place++) {
        where.line += self->text[place] == '\n';
        where.column = self->text[place] == '\n' ? 1 : where.column + 1;
    }
    return where;
}

static char *line_at(const reader *self, size_t line)
{
    const char *start = self->text, *end = start + self->length;
    for (; line && start < end; start++)
        line -= *start == '\n';
    const char *stop = memchr(start, '\n', end - start);
    return g_strndup(start, (stop ? stop : end) - start);
}

static const char *syntax_hint(const reader *self)
{
    const yaml_parser_t *parser = &self->parser;
    const char *context = parser->context ? parser->context : "";
    g_autofree char *line = line_at(self, parser->problem_mark.line);
    if (line[strspn(line, " ")] == '\t' || strstr(parser->problem, "tab"))
        return "; indent with spaces, not tabs";
    if (g_str_has_prefix(line, "```"))
        return "; remove the ``` lines, which are Markdown's";
    if (g_strstr_len(self->text, (gssize)self->length, "\u00a0"))
        return "; the file holds no-break spaces, as text copied from a web page does: replace "
               "them with plain spaces";
    if (strstr(context, "double-quoted") || strstr(parser->problem, "escape") ||
        strstr(parser->problem, "hexdecimal"))
        return "; inside \"...\" a backslash is special, so use '...'";
    if (strstr(context, "simple key"))
        return "; a name ends with a colon and a space";
    if (strstr(context, "quoted"))
        return "; a quote is not closed";
    const bool is_flow = self->flow_depth || strstr(context, "flow");
    if (is_flow && g_regex_match_simple("[\\w)]\\[", line, G_REGEX_RAW, 0))
        return "; inside {...} and [...], YAML takes the brackets of an index for its own, so "
               "quote the value, as in {in: \"u[1:-1, ::2]\"}";
    if (!is_flow && g_regex_match_simple("[\\w)]\\[[^][]*:\\s", line, G_REGEX_RAW, 0))
        return "; YAML takes ': ' for the end of a key, so write an index without that space, as "
               "in x[1:n]";
    if (is_flow)
        return "; close every bracket, and quote the value if it holds a comma, a bracket, "
               "${...} or ': ', or starts with * or %";
    return "; check the indentation, and quote the value if it holds ': ' or starts with a "
           "bracket, * or %";
}

/* libyaml compares each %TAG line with all before it, and gives no event until it has read all. */
static int feed(void *user, unsigned char *buffer, size_t room, size_t *count)
{
    enum { MOST_DIRECTIVES = 100 };
    reader *self = user;
    if (self->parser.tag_directives.top - self->parser.tag_directives.start > MOST_DIRECTIVES)
        return REFUSE(self, position_of(self, self->parser.mark), "workflows have no %%TAG lines");
    *count = MIN(room, self->length - self->fed);
    memcpy(buffer, self->text + self->fed, *count);
    self->fed += *count;
    return true;
}

static bool next_event(reader *self)
{
    yaml_event_delete(&self->event);
    const yaml_parser_t *parser = &self->parser;
    if (yaml_parser_parse(&self->parser, &self->event))
        return true;
    if (parser->error == YAML_READER_ERROR)
        return REFUSE(self, position_of_byte(self, parser->problem_offset),
                      "%s: a workflow must be text, saved as UTF-8", parser->problem);
    if (!parser->problem)
        return error_set(self->error, MR_FAILED, "there is no memory to read the workflow");
    g_autofree char *context =
        parser->context
            ? g_strdup_printf(" %s from line %zu", parser->context, parser->context_mark.line + 1)
            : g_strdup("");
    return REFUSE(self, position_of(self, parser->problem_mark), "invalid YAML: %s%s%s",
                  parser->problem, context, syntax_hint(self));
}

static bool within_limits(reader *self, position where, int64_t weight, int height)
{
    self->weight += weight;
    if (self->depth + height > TREE_MAX_DEPTH)
        return REFUSE(self, where, "the YAML nests more than %d deep", TREE_MAX_DEPTH);
    if (self->weight > TREE_MAX_WEIGHT)
        return REFUSE(self, where, "the YAML expands to more than %d values", TREE_MAX_WEIGHT);
    return true;
}

static bool leaves_bracket_open(const char *text)
{
    const char *opening = strrchr(text, '(');
    int open = 0;
    for (const char *letter = text; opening && *letter; letter++)
        open += (*letter == '(') - (*letter == ')');
    return open > 0;
}

/* Refuses what is valid YAML, but not what its writer meant. */
static bool check_unquoted(reader *self, const char *text, position where)
{
    if (self->flow_depth && leaves_bracket_open(text))
        return REFUSE(self, where,
                      "the value '%s' ends before its ')': inside {...} and [...] a comma or a "
                      "bracket ends a value, so quote the value",
                      text);
    if (*text && g_utf8_strchr("\u2018\u2019\u201a\u201c\u201d\u201e", -1, g_utf8_get_char(text)))
        return REFUSE(self, where,
                      "the value %s starts with a curly quote, as word processors make them: "
                      "type a straight one, ' or \"",
                      text);
    return true;
}

/* Lines come in order, so that the text is searched only once. */
static const char *find_line(reader *self, size_t line)
{
    for (; self->line < line && self->line_start < self->length; self->line_start++)
        self->line += self->text[self->line_start] == '\n';
    return self->text + self->line_start;
}

/* The lines in the file that a value was folded from, if they mean the same in an expression. */
static const char *find_unfolded(reader *self, const tree *value)
{
    const char *end = self->text + self->length;
    const char *start = find_line(self, value->text_start.line - 1);
    for (int column = 1; start && column < value->text_start.column; column++)
        start = g_utf8_find_next_char(start, end);
    const char *next = start;
    char quote = 0;
    for (const char *letter = value->text; next && *letter; letter++) {
        if (!quote && g_ascii_isspace(*letter))
            continue;
        while (!quote && next < end && g_ascii_isspace(*next))
            next++;
        if (next == end || *next++ != *letter)
            return NULL;
        if (quote ? *letter == quote : *letter == '\'' || *letter == '"')
            quote = quote ? 0 : *letter;
    }
    return next ? memcpy(graph_allocate(self->memory, next - start + 1, NULL), start, next - start)
                : NULL;
}

static tree *read_scalar(reader *self, position where)
{
    const yaml_event_t *event = &self->event;
    const char *text = (const char *)event->data.scalar.value;
    const yaml_scalar_style_t style = event->data.scalar.style;
    const bool is_plain = style == YAML_PLAIN_SCALAR_STYLE;
    const bool is_block = style == YAML_LITERAL_SCALAR_STYLE || style == YAML_FOLDED_SCALAR_STYLE;
    if (strlen(text) != event->data.scalar.length) {
        REFUSE(self, where, "text cannot hold a zero byte");
        return NULL;
    }
    if (is_plain && !check_unquoted(self, text, where))
        return NULL;
    tree *made = tree_new_scalar(self->memory, text, where);
    made->is_null =
        is_plain && g_strv_contains((const char *[]){"", "~", "null", "Null", "NULL", NULL}, text);
    const glong width = (glong)event->end_mark.column - (glong)event->start_mark.column;
    made->text_start.line += is_block;
    made->text_start.column = is_block ? 1 : where.column + !is_plain;
    if (is_block || event->start_mark.line != event->end_mark.line)
        made->verbatim = find_unfolded(self, made);
    else if (width == g_utf8_strlen(text, -1) + (is_plain ? 0 : 2))
        made->verbatim = made->text;
    return within_limits(self, where, made->weight, 0) ? made : NULL;
}

static const tree *read_value(reader *self);

/* Adds the entries that `<<` brings and that are not there yet. */
static bool merge(reader *self, const tree *merged, GHashTable *seen, GPtrArray *keys,
                  GPtrArray *items)
{
    for (int source = 0; source < tree_count(merged); source++) {
        const tree *mapping = tree_item(merged, source);
        if (mapping->kind != TREE_MAPPING)
            return REFUSE(self, mapping->where, "`<<` takes a mapping, or a list of mappings");
        for (int place = 0; place < mapping->count; place++) {
            if (g_hash_table_add(seen, (char *)mapping->keys[place]->text)) {
                g_ptr_array_add(keys, (tree *)mapping->keys[place]);
                g_ptr_array_add(items, (tree *)mapping->items[place]);
            }
        }
    }
    return true;
}

static bool read_key(reader *self, GHashTable *seen, const tree **key)
{
    *key = read_value(self);
    if (!*key)
        return false;
    if ((*key)->kind != TREE_SCALAR)
        return REFUSE(self, (*key)->where, "a key must be a name, not %s; quote the value",
                      tree_kind_name(*key));
    const tree *earlier = g_hash_table_lookup(seen, (*key)->text);
    if (earlier)
        return REFUSE(self, (*key)->where, "duplicate key '%s': it is on line %d already",
                      earlier->text, earlier->where.line);
    g_hash_table_insert(seen, (char *)(*key)->text, (tree *)*key);
    return next_event(self);
}

static tree *read_entries(reader *self, bool is_mapping, position where)
{
    g_autoptr(GPtrArray) keys = g_ptr_array_sized_new(4), items = g_ptr_array_new();
    g_autoptr(GHashTable) seen = is_mapping ? g_hash_table_new(g_str_hash, g_str_equal) : NULL;
    const tree *merged = NULL;
    while (next_event(self)) {
        if (self->event.type == YAML_MAPPING_END_EVENT ||
            self->event.type == YAML_SEQUENCE_END_EVENT) {
            if (!merge(self, merged, seen, keys, items))
                return NULL;
            return tree_new_collection(self->memory, (int)items->len,
                                       is_mapping ? (const tree **)keys->pdata : NULL,
                                       (const tree **)items->pdata, where);
        }
        const tree *key = NULL;
        const tree *item = !is_mapping || read_key(self, seen, &key) ? read_value(self) : NULL;
        if (!item)
            return NULL;
        if (key && strcmp(key->text, "<<") == 0) {
            merged = item;
        } else {
            g_ptr_array_add(keys, (tree *)key);
            g_ptr_array_add(items, (tree *)item);
        }
    }
    return NULL;
}

static tree *read_collection(reader *self, position where)
{
    const bool is_mapping = self->event.type == YAML_MAPPING_START_EVENT;
    const bool is_flow = is_mapping
                             ? self->event.data.mapping_start.style == YAML_FLOW_MAPPING_STYLE
                             : self->event.data.sequence_start.style == YAML_FLOW_SEQUENCE_STYLE;
    if (!within_limits(self, where, 1, 1))
        return NULL;
    self->depth++;
    self->flow_depth += is_flow;
    tree *made = read_entries(self, is_mapping, where);
    self->flow_depth -= is_flow;
    self->depth--;
    if (made)
        made->is_flow = is_flow;
    return made;
}

static const tree *read_alias(reader *self, position where)
{
    const char *name = (const char *)self->event.data.alias.anchor;
    const tree *found = g_hash_table_lookup(self->anchors, name);
    if (!found)
        REFUSE(self, where, "there is no anchor &%s above; if *%s is text, quote the value", name,
               name);
    return found && within_limits(self, where, found->weight, found->height) ? found : NULL;
}

/* From the present event up to the value's last. */
static const tree *read_value(reader *self)
{
    const yaml_event_t *event = &self->event;
    const position where = position_of(self, event->start_mark);
    if (event->type == YAML_ALIAS_EVENT)
        return read_alias(self, where);
    const char *tag = PROPERTY(event, tag);
    /* YAML would take the `!x` of `!x + 1` for a tag, and leave the `+ 1`. */
    if (tag && !g_str_has_prefix(tag, "tag:yaml.org,")) {
        REFUSE(self, where,
               "YAML takes '%s' for a tag, and workflows have none; to negate, write `not`, and "
               "for text, quote the value",
               tag);
        return NULL;
    }
    g_autofree char *anchor = g_strdup(PROPERTY(event, anchor));
    tree *made =
        event->type == YAML_SCALAR_EVENT ? read_scalar(self, where) : read_collection(self, where);
    if (!made)
        return NULL;
    made->end_line = (int)event->end_mark.line + 1;
    made->end_column = (int)event->end_mark.column + 1;
    if (anchor)
        g_hash_table_insert(self->anchors, g_steal_pointer(&anchor), made);
    return made;
}

static const tree *read_stream(reader *self)
{
    tree *nothing = tree_new_scalar(self->memory, "", (position){self->file, 1, 1});
    nothing->is_null = true;
    const tree *root = nothing;
    while (next_event(self)) {
        if (self->event.type == YAML_STREAM_END_EVENT)
            return root;
        if (self->event.type != YAML_DOCUMENT_START_EVENT)
            continue;
        const tree *content = next_event(self) ? read_value(self) : NULL;
        if (!content)
            return NULL;
        if (!content->is_null && !root->is_null) {
            REFUSE(self, content->where, "a second YAML document starts here, after `---`");
            return NULL;
        }
        root = content->is_null ? root : content;
    }
    return NULL;
}

const tree *tree_parse(graph *memory, const char *text, size_t length, const char *file,
                       mr_error **error)
{
    g_autoptr(GHashTable) anchors = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    reader self = {memory, text, file, length, .error = error, .anchors = anchors};
    if (!yaml_parser_initialize(&self.parser)) {
        error_set(error, MR_FAILED, "there is no memory to read the workflow");
        return NULL;
    }
    yaml_parser_set_input(&self.parser, feed, &self);
    const tree *root = read_stream(&self);
    yaml_event_delete(&self.event);
    yaml_parser_delete(&self.parser);
    return root;
}
