/* Sound files, through libsndfile. Time is the first axis, and several channels make a second. */
#include "units/io/flat.h"

#include <math.h>
#include <sndfile.h>
#include <unistd.h>

enum { BATCH_SAMPLES = 1 << 16 };

typedef struct {
    SNDFILE *file;
    SF_INFO info;
    int64_t position; /* -1 after a failure */
    int scratch;      /* a file of all the samples before `position`, or -1 */
} sound;

/* The library reads what there is of a file that was cut short, and says so only in its log. */
static bool is_cut_short(SNDFILE *file)
{
    char log[4096] = "";
    sf_command(file, SFC_GET_LOG_INFO, log, sizeof log);
    return g_regex_match_simple("^ *(data|SSND) *: \\d+ \\(should be", log,
                                G_REGEX_MULTILINE | G_REGEX_RAW, 0);
}

static bool sound_open(file_reader *reader, GError **error)
{
    sound *self = reader->state = g_new0(sound, 1);
    self->scratch = -1;
    self->file = sf_open(reader->path, SFM_READ, &self->info);
    if (!self->file)
        return file_fail(error, "it is not a sound file that can be read (%s)", sf_strerror(NULL));
    if (self->info.frames > MR_MAX_ELEMENTS)
        return file_fail(error, "it is truncated, or does not say how long it is");
    const int encoding = self->info.format & SF_FORMAT_SUBMASK;
    reader->type = encoding == SF_FORMAT_DOUBLE || encoding == SF_FORMAT_PCM_32 ? MR_F64 : MR_F32;
    reader->shape = MR_SHAPE(self->info.frames, self->info.channels);
    reader->grain = MR_SHAPE(1, self->info.channels);
    reader->shape.rank = reader->grain.rank = self->info.channels > 1 ? 2 : 1;
    reader->axes[0] = axis_of("t", 1.0 / MAX(self->info.samplerate, 1), "s");
    reader->axes[1] = axis_of("c", 0, NULL);
    json_object_set_int_member(reader->notes, "rate", self->info.samplerate);
    if (is_cut_short(self->file))
        reader->warning = g_strdup("it is not as long as its header says, and is read to its end");
    return true;
}

/* In other encodings the library cannot seek, or gives other samples afterwards. */
static bool seeks_exactly(const sound *self)
{
    const int encoding = self->info.format & SF_FORMAT_SUBMASK;
    return encoding <= SF_FORMAT_DOUBLE || encoding == SF_FORMAT_ULAW || encoding == SF_FORMAT_ALAW;
}

/* Starts again, and from now on keeps what is decoded, so that this is needed only once. */
static bool start_keeping(file_reader *reader, GError **error)
{
    sound *self = reader->state;
    g_autofree char *path = NULL;
    g_autoptr(GError) cause = NULL;
    if (self->scratch < 0 &&
        (self->scratch = g_file_open_tmp("millrace-XXXXXX", &path, &cause)) < 0)
        return file_fail(error, "%s. Set TMPDIR to another folder", cause->message);
    if (path)
        unlink(path);
    SF_INFO info = {0};
    sf_close(self->file);
    self->file = sf_open(reader->path, SFM_READ, &info);
    self->position = 0;
    return (self->file && info.channels == self->info.channels) ||
           file_fail(error, "it has changed while it was being read");
}

static bool decode_until(file_reader *reader, int64_t end, const int64_t *origin,
                         const mr_array *block, GError **error)
{
    sound *self = reader->state;
    const int64_t step = MAX(BATCH_SAMPLES / self->info.channels, 1);
    mr_array batch = {reader->type, reader->shape};
    g_autofree void *memory = batch.data = g_new(double, step * self->info.channels);
    while (self->position < end) {
        const int64_t first = self->position,
                      count = batch.shape.extent[0] = MIN(step, end - first);
        const int64_t bytes = mr_array_bytes(&batch);
        if (count != (batch.type == MR_F64 ? sf_readf_double(self->file, memory, count)
                                           : sf_readf_float(self->file, memory, count)) ||
            sf_error(self->file) != SF_ERR_NO_ERROR)
            return file_fail(error, "it is truncated or damaged");
        if (self->scratch < 0) {
            copy_overlap(block, origin, &batch, (const int64_t[]){first, 0});
        } else if (!write_bytes(&self->scratch, memory, bytes, bytes / count * first, error)) {
            g_prefix_error(error, "its samples cannot be kept in %s: ", g_get_tmp_dir());
            return false;
        }
        self->position += count;
    }
    return true;
}

static bool sound_read(file_reader *reader, const int64_t *origin, const mr_array *block,
                       GError **error)
{
    sound *self = reader->state;
    bool is_read = true;
    if (seeks_exactly(self) && self->position != origin[0])
        is_read = (self->position = sf_seek(self->file, origin[0], SEEK_SET)) >= 0 ||
                  file_fail(error, "it is truncated or damaged");
    else if (self->position < 0 || (self->position > origin[0] && self->scratch < 0))
        is_read = start_keeping(reader, error);
    const flat_array kept = {read_bytes, &self->scratch, 0, reader->shape};
    is_read = is_read &&
              decode_until(reader, origin[0] + block->shape.extent[0], origin, block, error) &&
              (self->scratch < 0 || flat_read_region(&kept, origin, block, error));
    self->position = is_read ? self->position : -1;
    return is_read;
}

static void sound_close(file_reader *reader)
{
    g_autofree sound *self = reader->state;
    if (self && self->file)
        sf_close(self->file);
    if (self && self->scratch >= 0)
        close(self->scratch);
}

static int rate_of(const file_writer *writer)
{
    const mr_axis *time = &writer->axes[0];
    const double rate = g_str_equal(time->unit, "s") ? rint(1 / time->spacing) : 0;
    return writer->options.rate ? writer->options.rate : rate <= INT_MAX ? (int)rate : 0;
}

static bool describe(const file_writer *writer, SF_INFO *info, GError **error)
{
    enum { MOST_CHANNELS = 1024, MOST_FLAC_RATE = 655350, ROOM_FOR_HEADERS = 1 << 16 };
    const mr_type type = writer->type;
    const bool is_flac = writer->format == &flac_format;
    const int64_t channels = writer->shape.rank == 2 ? writer->shape.extent[1] : 1;
    if (writer->shape.rank < 1 || writer->shape.rank > 2 || channels < 1 ||
        channels > MOST_CHANNELS)
        return file_fail(error, "sound is [time] or [time, channels], and cannot be %s",
                         mr_shape_text(writer->shape).text);
    if (type != MR_I16 && type != MR_F32 && type != MR_F64)
        return file_fail(error, "sound is i16, or f32 or f64 from -1 to 1, and cannot be %s",
                         mr_type_name(type));
    const bool is_huge =
        mr_array_bytes(&(mr_array){type, writer->shape}) > UINT32_MAX - ROOM_FOR_HEADERS;
    *info = (SF_INFO){.samplerate = rate_of(writer), .channels = (int)channels};
    info->format = (is_flac   ? SF_FORMAT_FLAC
                    : is_huge ? SF_FORMAT_RF64
                              : SF_FORMAT_WAV) |
                   (type == MR_I16   ? SF_FORMAT_PCM_16
                    : is_flac        ? SF_FORMAT_PCM_24
                    : type == MR_F32 ? SF_FORMAT_FLOAT
                                     : SF_FORMAT_DOUBLE);
    if (!info->samplerate)
        return file_fail(error, "sound needs its samples a second, as in `rate: 48000`");
    if (is_flac && info->samplerate > MOST_FLAC_RATE)
        return file_fail(error, "FLAC has at most %d samples a second; try .wav", MOST_FLAC_RATE);
    if (is_flac && writer->shape.extent[0] == 0)
        return file_fail(error, "a FLAC file cannot be empty; try .wav");
    return sf_format_check(info) ||
           file_fail(error, "its format cannot hold %d channels", info->channels);
}

static bool sound_accept(const file_writer *writer, mr_shape *grain, G_GNUC_UNUSED char **warning,
                         GError **error)
{
    grain->extent[1] = writer->shape.extent[1];
    return describe(writer, &(SF_INFO){0}, error);
}

static bool sound_begin(file_writer *writer, GError **error)
{
    SF_INFO info;
    if (!describe(writer, &info, error))
        return false;
    SNDFILE *file = writer->state = sf_open(writer->path, SFM_WRITE, &info);
    if (!file)
        return file_fail(error, "%s", sf_strerror(NULL));
    /* That chunk records the time, so that equal runs would write unequal files. */
    sf_command(file, SFC_SET_ADD_PEAK_CHUNK, NULL, SF_FALSE);
    sf_command(file, SFC_SET_CLIPPING, NULL, SF_TRUE);
    return true;
}

static bool sound_write(file_writer *writer, G_GNUC_UNUSED const int64_t *origin,
                        const mr_array *slab, GError **error)
{
    SNDFILE *file = writer->state;
    const int64_t count = slab->shape.extent[0];
    return count == (slab->type == MR_I16   ? sf_writef_short(file, slab->data, count)
                     : slab->type == MR_F32 ? sf_writef_float(file, slab->data, count)
                                            : sf_writef_double(file, slab->data, count)) ||
           file_fail(error, "%s", sf_strerror(file));
}

static bool sound_end(file_writer *writer, GError **error)
{
    const int status = writer->state ? sf_close(writer->state) : 0;
    return status == 0 || file_fail(error, "%s", sf_error_number(status));
}

#define READ .open = sound_open, .read = sound_read, .close = sound_close, .is_aside = true
#define WRITTEN                                                                                    \
    .accept = sound_accept, .begin = sound_begin, .write = sound_write, .end = sound_end,          \
    .settings = "rate"

const file_format wav_format = {
    .name = "WAV", .endings = ".wav", READ, WRITTEN, .may_be_raw = true};
const file_format flac_format = {
    .name = "FLAC", .endings = ".flac", READ, WRITTEN, .size_varies = true};
const file_format sound_format = {
    .name = "Ogg, MP3 and other sound", .endings = SOUND_ENDINGS, READ};
