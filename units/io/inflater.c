/* Reading any part of one long deflated stream. It can be decoded only forwards, so its state is
 * saved on the way: closely near the present place, and ever more thinly further off. */
#include "units/io/inflater.h"

#include <math.h>
#include <zlib.h>

enum { STEP_BYTES = 1 << 16, MARK_BYTES = 1 << 18, MOST_MARKS = 64, GZIP_FIRST_BYTE = 0x1f };

typedef struct {
    z_stream stream; /* which must not move */
    int64_t used, made;
    uLong checksum;
    bool has_ended;
} position;

struct inflater {
    int descriptor;
    int64_t start, stored, size;
    uint32_t checksum;
    bool is_gzip; /* which has its own checksums */
    position at;
    GPtrArray *marks; /* positions, in order; the first is the start */
    uint8_t input[STEP_BYTES], skipped[STEP_BYTES];
};

static void position_free(void *memory)
{
    inflateEnd(&((position *)memory)->stream);
    g_free(memory);
}

static bool position_copy(position *to, position *from, GError **error)
{
    inflateEnd(&to->stream);
    *to = (position){.used = from->used - from->stream.avail_in,
                     .made = from->made,
                     .checksum = from->checksum,
                     .has_ended = from->has_ended};
    const bool is_copied = inflateCopy(&to->stream, &from->stream) == Z_OK;
    to->stream.avail_in = 0;
    return is_copied || file_fail(error, "there is no memory left to decode it");
}

static int64_t marked(const inflater *self, guint place)
{
    return ((const position *)self->marks->pdata[place])->made;
}

static guint marks_up_to(const inflater *self, int64_t offset)
{
    guint count = 0;
    while (count < self->marks->len && marked(self, count) <= offset)
        count++;
    return count;
}

/* Drops the mark whose loss leaves the smallest gap for its distance from here. */
static void thin_marks(inflater *self)
{
    guint best = 1;
    double least = INFINITY;
    for (guint place = 1; place + 1 < self->marks->len; place++) {
        const double loss = (double)(marked(self, place + 1) - marked(self, place - 1)) /
                            (double)(ABS(marked(self, place) - self->at.made) + 1);
        best = loss < least ? place : best;
        least = MIN(loss, least);
    }
    g_ptr_array_remove_index(self->marks, best);
}

static bool leave_mark(inflater *self, GError **error)
{
    const guint place = marks_up_to(self, self->at.made);
    if (place > 0 && marked(self, place - 1) == self->at.made)
        return true;
    position *mark = g_new0(position, 1);
    if (!position_copy(mark, &self->at, error)) {
        g_free(mark);
        return false;
    }
    g_ptr_array_insert(self->marks, (int)place, mark);
    if (self->marks->len > MOST_MARKS)
        thin_marks(self);
    return true;
}

static inflater *make(int descriptor, int64_t stored, bool is_gzip)
{
    inflater *self = g_new0(inflater, 1);
    self->descriptor = descriptor;
    self->stored = stored;
    self->size = INT64_MAX;
    self->is_gzip = is_gzip;
    self->marks = g_ptr_array_new_with_free_func(position_free);
    /* A failure shows when the first mark is made. */
    inflateInit2(&self->at.stream, is_gzip ? 16 + MAX_WBITS : -MAX_WBITS);
    return self;
}

inflater *inflater_new(int descriptor, int64_t start, int64_t stored, int64_t size,
                       uint32_t checksum)
{
    inflater *self = make(descriptor, stored, false);
    self->start = start;
    self->size = size;
    self->checksum = checksum;
    return self;
}

void inflater_free(inflater *self)
{
    inflateEnd(&self->at.stream);
    g_ptr_array_unref(self->marks);
    g_free(self);
}

/* Gives the bytes that it made, which are fewer only at the end, or -1. */
static int64_t decode(inflater *self, uint8_t *memory, int64_t bytes, GError **error)
{
    position *at = &self->at;
    z_stream *stream = &at->stream;
    stream->next_out = memory;
    stream->avail_out = (uInt)bytes;
    while (stream->avail_out > 0) {
        if (stream->avail_in == 0) {
            const int64_t count = MIN(self->stored - at->used, STEP_BYTES);
            if (!read_bytes(&self->descriptor, self->input, count, self->start + at->used, error))
                return -1;
            stream->next_in = self->input;
            stream->avail_in = (uInt)count;
            at->used += count;
        }
        /* A gzip file may be several in a row. */
        if (at->has_ended && (!self->is_gzip || !stream->avail_in ||
                              *stream->next_in != GZIP_FIRST_BYTE || inflateReset(stream) != Z_OK))
            break;
        const int status = inflate(stream, Z_NO_FLUSH);
        at->has_ended = status == Z_STREAM_END;
        if (status != Z_OK && !at->has_ended) {
            file_fail(error,
                      status == Z_BUF_ERROR ? "it is truncated" : "its compressed data is damaged");
            return -1;
        }
    }
    const int64_t made = bytes - stream->avail_out;
    at->made += made;
    at->checksum = self->is_gzip ? 0 : crc32_z(at->checksum, memory, made);
    return made;
}

/* Reading on past the array has zlib test a gzip file's checksum. */
static bool check_end(inflater *self, GError **error)
{
    if (!self->is_gzip)
        return self->at.checksum == self->checksum ||
               file_fail(error, "it is damaged: its checksum is wrong");
    const int64_t more = decode(self, self->skipped, 1, error);
    return more == 0 || (more > 0 && file_fail(error, "it holds more than its header says"));
}

bool inflater_read(void *file, void *memory, int64_t bytes, int64_t offset, GError **error)
{
    inflater *self = file;
    position *at = &self->at;
    const guint earlier = marks_up_to(self, offset);
    if (earlier > 0 && (offset < at->made || marked(self, earlier - 1) > at->made) &&
        !position_copy(at, self->marks->pdata[earlier - 1], error))
        return false;
    while (at->made < offset + bytes) {
        if (at->made % MARK_BYTES == 0 && !leave_mark(self, error))
            return false;
        const bool skips = at->made < offset;
        const int64_t count =
            MIN(skips ? MIN(offset - at->made, STEP_BYTES) : offset + bytes - at->made,
                MARK_BYTES - at->made % MARK_BYTES);
        const int64_t made = decode(
            self, skips ? self->skipped : (uint8_t *)memory + (at->made - offset), count, error);
        if (made < count)
            return made >= 0 && file_fail(error, "it is truncated");
    }
    return at->made != self->size || check_end(self, error);
}

bool gzipped_read_header(file_reader *reader, void *memory, int64_t bytes, int64_t offset,
                         GError **error)
{
    /* Browsers may unpack a file and leave its name. */
    uint8_t start[2];
    if (!reader->state && read_bytes(&reader->descriptor, start, sizeof start, 0, NULL) &&
        start[0] == GZIP_FIRST_BYTE && start[1] == 0x8b)
        reader->state = make(reader->descriptor, reader->size, true);
    return reader->state ? inflater_read(reader->state, memory, bytes, offset, error)
                         : read_bytes(&reader->descriptor, memory, bytes, offset, error);
}

bool gzipped_check_end(file_reader *reader, GError **error)
{
    inflater *self = reader->state;
    if (!self)
        return flat_check_end(reader, error);
    if (!flat_check_size(reader, INT64_MAX, error))
        return false;
    self->size = reader->offset + mr_array_bytes(&(mr_array){reader->type, reader->shape});
    reader->grain = reader->shape;
    reader->grain.extent[0] = 1;
    /* A whole gzip file ends with its decoded length, which saves decoding it to find out. */
    uint32_t length;
    char last;
    return file_check_claim(self->size, reader->size, BEST_DEFLATE_RATIO, error) &&
           read_bytes(&reader->descriptor, &length, sizeof length, reader->size - 4, error) &&
           (length == (uint32_t)self->size || inflater_read(self, &last, 1, self->size - 1, error));
}

bool gzipped_read(file_reader *reader, const int64_t *origin, const mr_array *block, GError **error)
{
    const flat_array array = {inflater_read, reader->state, reader->offset, reader->shape,
                              reader->big_endian};
    return reader->state ? flat_read_region(&array, origin, block, error)
                         : flat_read(reader, origin, block, error);
}

void gzipped_close(file_reader *reader)
{
    g_clear_pointer(&reader->state, inflater_free);
}
