/* The ways to call a unit type in an expression. */
#include "engine/workflow/signature.h"

static bool is_mapping(const mr_attribute *attribute)
{
    return attribute->kind == MR_NAMED_INPUTS || (int)attribute->kind == STRUCTURAL_MAPPING;
}

static bool is_argument(const mr_attribute *attribute)
{
    return attribute->kind != MR_OUTPUT && !attribute->internal &&
           attribute->kind != MR_NAMED_VALUES && !is_mapping(attribute);
}

const mr_attribute *signature_mapping(const mr_unit_type *type)
{
    for (const mr_attribute *each = type->attributes; each->name; each++)
        if (is_mapping(each))
            return each;
    return NULL;
}

GStrv signature_words(signature form)
{
    if (form.function)
        return g_strsplit(form.function->arguments, " ", -1);
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    for (const mr_attribute *each = form.type->attributes; each->name; each++)
        if (is_argument(each))
            g_strv_builder_add(words, each->name);
    return g_strv_builder_end(words);
}

char *signature_attribute(const char *word)
{
    const char *name = strchr(word, ':') ? strchr(word, ':') + 1 : word;
    return g_strndup(name, strcspn(name, "."));
}

static char *argument_text(const mr_attribute *attribute)
{
    const char *fallback = attribute->fallback;
    if (!fallback)
        return g_strconcat(attribute->name, attribute->optional ? "=None" : "", NULL);
    const char *quote = attribute->kind == MR_TEXT && !strspn(fallback, "'\"") ? "'" : "";
    return g_strconcat(attribute->name, "=", quote, fallback, quote, NULL);
}

char *signature_text(const mr_unit_type *type, bool is_built_in)
{
    if (type == &loop_type.type)
        return NULL;
    signature form = {type->name, type};
    for (const builtin_function *each = builtin_functions; is_built_in && each->name; each++)
        if (g_str_equal(each->name, type->name) && g_str_equal(each->type, type->name))
            form.function = each;

    g_auto(GStrv) words = signature_words(form);
    g_autoptr(GPtrArray) placed = g_ptr_array_new(), parts = g_ptr_array_new_with_free_func(g_free);
    for (char **word = words; *word && **word != '*'; word++) {
        g_autofree char *name = signature_attribute(*word);
        const mr_attribute *attribute = &type->attributes[attribute_place(type, name)];
        const bool is_spread = attribute->kind == MR_INPUTS && g_str_has_suffix(*word, "...");
        g_ptr_array_add(placed, (mr_attribute *)attribute);
        g_ptr_array_add(parts, is_spread ? g_strconcat("*", name, NULL) : argument_text(attribute));
    }
    for (const mr_attribute *each = type->attributes; each->name; each++) {
        if (!is_argument(each) || g_ptr_array_find(placed, each, NULL))
            continue;
        if (parts->len == placed->len)
            g_ptr_array_add(parts, g_strdup("*"));
        g_ptr_array_add(parts, argument_text(each));
    }
    const mr_attribute *mapping = signature_mapping(type);
    if (mapping)
        g_ptr_array_add(parts, g_strconcat("**", mapping->name, NULL));
    g_ptr_array_add(parts, NULL);
    g_autofree char *arguments = g_strjoinv(", ", (char **)parts->pdata);
    return g_strconcat(type->name, "(", arguments, ")", NULL);
}

GStrv signature_other_names(const mr_unit_type *type, bool is_built_in)
{
    g_autoptr(GStrvBuilder) names = g_strv_builder_new();
    for (const builtin_function *each = builtin_functions; is_built_in && each->name; each++)
        if (g_str_equal(each->type, type->name) && !g_str_equal(each->name, type->name))
            g_strv_builder_add(names, each->name);
    return g_strv_builder_end(names);
}
