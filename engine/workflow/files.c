/* The files that a workflow and its units read and write. */
#include "engine/workflow/files.h"

#include "base/claims.h"

/* Lowering and host tasks may come here from several threads. */
G_LOCK_DEFINE_STATIC(file_list);

static char *owner_name(const mr_workflow *workflow, const char *name)
{
    return g_strjoin(" at ", name, workflow->label, NULL);
}

static char *owner_of(const mr_unit *unit)
{
    g_autofree char *name = g_strdup_printf("unit '%s'", mr_name(unit));
    return owner_name(unit->instance->workflow, name);
}

/* Where a message about a unit's files belongs. */
static const char *path_attribute(const mr_unit *unit)
{
    for (const mr_attribute *each = unit->instance->type->attributes; each->name; each++)
        if (each->kind == MR_OUTPUT_PATH)
            return each->name;
    return "path";
}

bool files_claim_source(mr_workflow *workflow, const char *path, mr_error **error)
{
    return mr_claims_read(workflow->claims, path, "the workflow", error);
}

void mr_depend_on_file(mr_unit *unit, const char *path)
{
    mr_workflow *workflow = unit->instance->workflow;
    G_LOCK(file_list);
    g_ptr_array_add(workflow->files, g_strdup(path));
    G_UNLOCK(file_list);
    g_autofree char *owner = owner_of(unit);
    g_autoptr(mr_error) error = NULL;
    if (!mr_claims_read(workflow->claims, path, owner, &error))
        mr_fail_at(unit, path_attribute(unit), "%s", error->cause);
}

bool mr_claim_output(mr_unit *unit, const char *path, const char *part)
{
    unit->has_claimed = true;
    if (mr_failed(unit) || !path)
        return !mr_failed(unit);
    g_autofree char *owner = owner_of(unit);
    g_autoptr(mr_error) error = NULL;
    if (!claims_write_part(unit->instance->workflow->claims, path, part, owner, &error))
        mr_fail_at(unit, path_attribute(unit), "%s", error->cause);
    return !error;
}

bool mr_is_claimed(const mr_unit *unit, const char *path)
{
    return claims_have(unit->instance->workflow->claims, path);
}

void files_claim_outputs(mr_unit *unit)
{
    if (unit->has_claimed)
        return;
    for (const mr_attribute *each = unit->instance->type->attributes; each->name; each++)
        if (each->kind == MR_OUTPUT_PATH)
            mr_claim_output(unit, mr_text(unit, each->name), NULL);
}
