/* The settings of the write unit that only some formats have. */
#include "units/io/options.h"

static bool heeds(mr_unit *unit, const file_format *format, const char *name, bool is_given)
{
    g_auto(GStrv) known = g_strsplit(format->settings ? format->settings : "", " ", -1);
    const bool is_known = g_strv_contains((const char *const *)known, name);
    if (is_given && !is_known)
        mr_warn(unit, "'%s': `%s` does not apply to %s files", mr_text(unit, "path"), name,
                format->name);
    return is_given && is_known;
}

static int number_of(mr_unit *unit, const file_format *format, const char *name)
{
    return heeds(unit, format, name, mr_has(unit, name)) ? (int)mr_integer(unit, name) : 0;
}

static mr_shape shape_of(mr_unit *unit, const file_format *format, const char *name)
{
    return heeds(unit, format, name, mr_has(unit, name)) ? mr_shape_of(unit, name) : MR_SCALAR;
}

write_options write_options_of(mr_unit *unit, const file_format *format)
{
    g_autofree char *name = g_path_get_basename(mr_text(unit, "path"));
    g_autofree char *lower = g_ascii_strdown(name, -1);
    const compression_kind compression = (compression_kind)mr_choice(unit, "compression");
    write_options options = {strstr(lower, ".ome.") ? FLAVOUR_OME : FLAVOUR_PLAIN};
    if (g_str_has_suffix(lower, ".mrcs"))
        options.flavour = FLAVOUR_STACK;
    if (heeds(unit, format, "imagej", mr_flag(unit, "imagej")))
        options.flavour = FLAVOUR_IMAGEJ;
    if (heeds(unit, format, "compression", compression > COMPRESS_NONE) ||
        compression == COMPRESS_NONE)
        options.compression = compression;
    options.level = number_of(unit, format, "level");
    options.chunks = shape_of(unit, format, "chunks");
    options.shards = shape_of(unit, format, "shards");
    options.version = number_of(unit, format, "zarr");
    options.levels = number_of(unit, format, "levels");
    options.rate = number_of(unit, format, "rate");
    return options;
}
